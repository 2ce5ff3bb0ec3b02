"""A feedback model's accuracy and cost, and NOMP's accuracy beside it."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from csifpga.channel.conditions import CLEAN, Conditions
from csifpga.channel.metrics import Score, score
from csifpga.channel.path_feedback import tune
from csifpga.channel.paths import PathTable
from csifpga.channel.transform import fit_window
from csifpga.data.channels import labelled
from csifpga.data.sources import Data, read_data
from csifpga.errors import InputError
from csifpga.feedback import DEFAULT_MODEL, WEIGHTS_FILE, FeedbackModel, load_model
from csifpga.files import Array
from csifpga.latency.summary import Accuracy

NOMP_TUNING_ROWS = 1000


class Evaluation(msgspec.Struct, frozen=True, omit_defaults=True):
    model: str
    rows: int
    nmse_db: float
    sgcs: float
    """Both of what `encode` and `decode` give: in fixed point, from raw channel to rebuilt channel."""
    float_nmse_db: float
    """With the transform and the channel model in floating point, and a neural network's layers too."""
    feedback_bits: int
    flops: int
    """Of the encoder and the decoder."""
    nomp_nmse_db: float | None = None
    nomp_sgcs: float | None = None


def accuracy(model: FeedbackModel) -> Accuracy:
    found = score(model.settings.link, model.test_rows(), model.round_trip)
    return Accuracy(*found, model.settings.feedback_bits)


def evaluate(
    model: str | Path = DEFAULT_MODEL,
    data: Data | None = None,
    *,
    conditions: Conditions = CLEAN,
    nomp: bool = False,
) -> Evaluation:
    """Score a model on the test rows of its own data, or on all rows of any other data.

    `conditions` are those of the test, whatever the training's were. With `nomp`, NOMP is tuned for them and
    for the same bits on the data's validation rows, and scored on the same rows as the model.
    """
    trained = load_model(model)
    settings, rows = trained.settings, trained.test_rows(data, conditions.hold_out_x_m)
    classical = _nomp_score(trained, data, rows, conditions) if nomp else (None, None)
    fixed, floating = (
        score(settings.link, rows, round_trip, conditions)
        for round_trip in (trained.round_trip, _float_round_trip(trained))
    )
    flops = 2 * (trained.encoder.graph.macs + trained.decoder.graph.macs)
    return Evaluation(
        trained.identity, len(rows), *fixed, floating.nmse_db, settings.feedback_bits, flops, *classical
    )


def _float_round_trip(model: FeedbackModel) -> Callable[[Array], Array]:
    settings = model.settings
    if settings.searches:
        return lambda h: settings.rebuild(model.decoder.run(model.encoder.run(settings.encoder_input(h))[0]))
    from csifpga.model.autoencoder import Autoencoder

    return Autoencoder.load(settings, model.folder / WEIGHTS_FILE).round_trip


def _nomp_score(model: FeedbackModel, data: Data | None, rows: PathTable, conditions: Conditions) -> Score:
    settings, link, table = model.settings, model.settings.link, read_data(data, model.settings.link)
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
