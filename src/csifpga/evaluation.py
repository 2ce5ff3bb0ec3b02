"""A feedback model's accuracy and cost, and the classical baselines' accuracy beside it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from csifpga.arrays import by_chunks
from csifpga.card import Settings
from csifpga.channel.classical import pursued_paths, strongest_paths, total_variation
from csifpga.channel.conditions import CLEAN, Conditions
from csifpga.channel.metrics import Score, mean_score, score
from csifpga.channel.path_feedback import tune
from csifpga.channel.paths import PathTable
from csifpga.channel.transform import AngleDelay, fit_window
from csifpga.data.channels import labelled
from csifpga.data.sources import Data, read_data
from csifpga.errors import InputError
from csifpga.feedback import DEFAULT_MODEL, WEIGHTS_FILE, FeedbackModel, TrainedModel, open_trained
from csifpga.files import Array
from csifpga.latency.summary import Accuracy

NOMP_TUNING_ROWS = 1000
PATH_VALUES = 4


class Evaluation(msgspec.Struct, frozen=True, omit_defaults=True):
    model: str
    rows: int
    nmse_db: float | None
    sgcs: float
    """Both of what `encode` and `decode` give: in fixed point, from raw channel to rebuilt channel. A model
    with no firmware has no `nmse_db`, and its SGCS in floating point."""
    float_nmse_db: float
    """With the transform and the channel model in floating point, and a neural network's layers too."""
    feedback_bits: int
    flops: int
    """Of the encoder and the decoder, over all subchannels."""
    nomp_nmse_db: float | None = None
    nomp_sgcs: float | None = None
    unquantised_nomp_nmse_db: float | None = None
    unquantised_nomp_sgcs: float | None = None
    upper_bound_nmse_db: float | None = None
    upper_bound_sgcs: float | None = None
    total_variation_nmse_db: float | None = None
    total_variation_sgcs: float | None = None
    pcd_flops: int | None = None
    pcd_accuracy: float | None = None
    pcd_balanced_accuracy: float | None = None
    """The mean over the classes that occur."""
    pcd_relaxed_accuracy: float | None = None
    """The next larger class counts as right too."""
    pcd_majority_share: float | None = None
    pcd_confusion: list[list[int]] | None = None
    """Frames, by true class and then by detected class."""


def accuracy(model: FeedbackModel) -> Accuracy:
    found = score(model.settings.link, model.test_rows(), model.round_trip)
    return Accuracy(*found, model.settings.feedback_bits)


def evaluate(
    model: str | Path = DEFAULT_MODEL,
    data: Data | None = None,
    *,
    conditions: Conditions = CLEAN,
    nomp: bool = False,
    classical: bool = False,
) -> Evaluation:
    """Score a model on the test rows of its own data, or on all rows of any other data.

    `conditions` are those of the test, whatever the training's were. With `nomp`, NOMP is tuned for them and
    for the same bits on the data's validation rows, and scored on the same rows as the model. `classical`
    adds the baselines that feed back as many values, unquantised.
    """
    trained = open_trained(model)
    settings, link = trained.settings, trained.settings.link
    if (nomp or classical) and link.user_antennas > 1:
        raise InputError("NOMP and the other classical baselines are for one user antenna")
    table = None if data is None else read_data(data, link)
    rows = trained.test_rows(table, conditions.hold_out_x_m)
    others = {"nomp": _nomp_score(trained, table, rows, conditions)} if nomp else {}
    others |= _classical_scores(settings, rows, conditions) if classical else {}
    extras: dict[str, Any] = {
        f"{name}_{key}": value for name, each in others.items() for key, value in each._asdict().items()
    }
    floating, fixed = score(link, rows, floating_point(trained), conditions), None
    if isinstance(trained, FeedbackModel):
        fixed = score(link, rows, trained.round_trip, conditions)
        extras |= _detection(trained, rows, conditions)
    return Evaluation(
        trained.identity,
        len(rows),
        fixed.nmse_db if fixed else None,
        (fixed or floating).sgcs,
        floating.nmse_db,
        settings.feedback_bits,
        settings.subchannels * _frame_flops(trained),
        **extras,
    )


def floating_point(model: TrainedModel) -> Callable[[Array], Array]:
    """The round trip."""
    settings = model.settings
    if isinstance(model, FeedbackModel) and settings.searches:

        def round_trip(channels: Array) -> Array:
            return settings.rebuild(model.decoder.run(model.encoder.run(settings.encoder_input(channels))[0]))

        return round_trip
    from csifpga.model.autoencoder import Autoencoder

    return Autoencoder.load(settings, model.folder / WEIGHTS_FILE).round_trip


def _frame_flops(model: TrainedModel) -> int:
    if isinstance(model, FeedbackModel):
        return 2 * (model.encoder.graph.macs + model.decoder.graph.macs)
    from csifpga.model.autoencoder import Autoencoder

    return Autoencoder(model.settings).frame_flops()


def _detection(model: FeedbackModel, rows: PathTable, conditions: Conditions) -> dict[str, Any]:
    settings, rows = model.settings, conditions.delayed(rows)
    if model.pcd is None:
        return {}

    def classes(users: Array) -> Array:
        seen = conditions.estimated(settings.link.channels(rows[users]), seed=users[0])
        index = model.ue.trace(model.ue_input(seen))["path_class"]
        return settings.codeword_format.step**-1 * index.reshape(len(users), -1)

    confusion = np.zeros((settings.classes,) * 2, int)
    true = settings.true_classes(labelled(settings.link, rows))[:, None]
    np.add.at(confusion, (true, by_chunks(classes, np.arange(len(rows))).astype(int)), 1)
    frames, right = confusion.sum(axis=1), confusion.diagonal()
    return {
        "pcd_flops": 2 * settings.subchannels * model.pcd.graph.macs,
        "pcd_accuracy": float(right.sum() / frames.sum()),
        "pcd_balanced_accuracy": float(np.mean(right[frames > 0] / frames[frames > 0])),
        "pcd_relaxed_accuracy": float((right.sum() + confusion.trace(1)) / frames.sum()),
        "pcd_majority_share": float(frames.max() / frames.sum()),
        "pcd_confusion": confusion.tolist(),
    }


def _classical_scores(settings: Settings, rows: PathTable, conditions: Conditions) -> dict[str, Score]:
    link, window, paths = settings.link, settings.window, max(1, settings.codeword // PATH_VALUES)
    image, known = AngleDelay(link, window, centred=True), conditions.delayed(labelled(link, rows))
    return {
        "unquantised_nomp": score(link, rows, partial(pursued_paths, link, window, paths=paths), conditions),
        "upper_bound": mean_score(link, known, lambda users, _: strongest_paths(link, known[users], paths)),
        "total_variation": score(
            link, rows, partial(total_variation, image, measurements=settings.codeword), conditions
        ),
    }


def _nomp_score(
    model: TrainedModel, data: PathTable | None, rows: PathTable, conditions: Conditions
) -> Score:
    settings, link, table = model.settings, model.settings.link, read_data(data)
    own = table.identity() == settings.data_identity
    if not (own or data):
        raise InputError(
            f"NOMP is tuned on the validation rows, so give the data of {model.folder} with --data"
        )
    area = (settings.conditions if own else conditions).hold_out_x_m
    training, validation, _ = map(conditions.delayed, table.split(area))
    true = link.channels(validation[:NOMP_TUNING_ROWS])
    tuned = tune(
        link,
        fit_window(link, labelled(link, training, sample=True)),
        conditions.estimated(true, seed=1),
        true,
        settings.feedback_bits,
    )
    return score(link, rows, tuned.round_trip, conditions)
