"""Try changes to a network's recipe in short trainings, scored on the validation rows.

usage: python benchmarks/tune.py csinet epochs=20 learning_rate=0.03 optimiser=muon
"""

import sys
import time
from pathlib import Path

import msgspec

from csifpga.card import RECIPES, Recipe, Settings
from csifpga.channel.link import Link
from csifpga.channel.paths import read_path_table
from csifpga.channel.transform import fit_window
from csifpga.model.checkpoint import Progress
from csifpga.model.trainer import Trainer

net, *changes = sys.argv[1:]
fields = msgspec.structs.asdict(RECIPES[net]) | dict(change.split("=") for change in changes)
recipe, table = msgspec.convert(fields, Recipe, strict=False), read_path_table()
settings = Settings(net, Link(), fit_window(Link(), table.split()[0]), 8, 7, 0, recipe, table.identity())
trainer, started = Trainer(Progress(settings), table.split(), Path()), time.perf_counter()
for epoch in range(recipe.epochs):
    trainer.epoch(epoch, recipe.epochs)
print(f"{net} {' '.join(changes)}: {trainer.validate():.2f} dB in {time.perf_counter() - started:.0f} s")
