"""Try changes to a network's recipe in short trainings, scored on the validation rows.

usage: python benchmarks/tune.py csinet epochs=20 learning_rate=0.03 optimiser=muon data=office paths=10
"""

import sys
import time
from pathlib import Path

import msgspec

from csifpga import Link, read_data
from csifpga.card import Settings
from csifpga.channel.transform import fit_window
from csifpga.model.checkpoint import Progress
from csifpga.model.trainer import Trainer
from csifpga.recipes import RECIPES, Recipe

net, *changes = sys.argv[1:]
fields = msgspec.structs.asdict(RECIPES[net]) | dict(change.split("=") for change in changes)
link, recipe = (msgspec.convert(fields, kind, strict=False) for kind in (Link, Recipe))
split = read_data(fields.get("data"), link).split()
usual = {"net": net, "codeword": 8, "bits": 7, "seed": 0, "data_identity": ""}
parts = msgspec.to_builtins({"link": link, "recipe": recipe, "window": fit_window(link, split[0])})
settings = msgspec.convert(usual | fields | parts, Settings, strict=False)
trainer, started = Trainer(Progress(settings), split, Path()), time.process_time()
for epoch in range(recipe.epochs):
    trainer.epoch(epoch, recipe.epochs)
print(f"{net} {' '.join(changes)}: {trainer.validate():.2f} dB in {time.process_time() - started:.0f} s")
