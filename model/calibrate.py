"""Fixed-point formats for a trained model, judged by the channels that it rebuilds."""

import math

from csifpga.channel.link import unit_power
from csifpga.channel.metrics import nmse
from csifpga.export.from_onnx import read_graph
from csifpga.files import Array
from csifpga.model.autoencoder import Autoencoder
from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT, Graph
from csifpga.network.integer import MAX_BITS, Formats
from csifpga.network.widths import choose_formats

BELOW_ERROR_DB = 15
"""How far each design's rounding noise stays below the model's own error: 0.14 dB lost, before retraining."""
LEAST_TARGET_DB = -30


def export_graphs(model: Autoencoder, x: Array) -> dict[str, tuple[Graph, Array]]:
    """Each design's graph, by way of ONNX, and its inputs when the encoder's are `x`."""
    inputs = {design: model.codewords(x) if design == "decoder" else x for design in model.designs()}
    return {
        design: (read_graph(model.export(design, samples)), samples) for design, samples in inputs.items()
    }


def calibrate(model: Autoencoder, x: Array, nmse_db: float) -> dict[str, Formats]:
    settings = model.settings
    (encoder, _), (decoder, codewords), *detector = export_graphs(model, x).values()

    def from_outputs(exact: list[Array], rounded: list[Array]) -> float:
        return float(nmse(*(unit_power(settings.frames(each)) for each in (exact, rounded))).mean())

    def from_codewords(exact: list[Array], rounded: list[Array]) -> float:
        return from_outputs(*(decoder.results(decoder.trace(each[0], {})) for each in (exact, rounded)))

    target_db = min(nmse_db - BELOW_ERROR_DB, LEAST_TARGET_DB)
    codeword = settings.codeword_format
    formats = {
        "encoder": choose_formats(
            encoder, x, target_db=target_db, distortion=from_codewords, pinned={"codeword": codeword}
        ),
        "decoder": choose_formats(
            decoder, codewords, target_db=target_db, distortion=from_outputs, pinned={INPUT: codeword}
        ),
    }
    # Whatever the samples reached, span all that an image can: its energy is at most the subchannels.
    spare = math.ceil(math.log(settings.subchannels, 4))
    bits = min(MAX_BITS, formats["encoder"].tensors[INPUT].bits + spare)
    formats["encoder"].tensors[INPUT] = image = Fixed(bits, bits - 1 - spare)
    for graph, _ in detector:
        formats["pcd"] = choose_formats(graph, x, pinned={INPUT: image})
    return formats
