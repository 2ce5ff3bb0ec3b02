"""Runs a command again and again under a fault, until it succeeds. Prints each failed attempt as JSON.

usage: faults.py kill FOLDER COMMAND...   SIGKILL, once at each place where it writes in FOLDER
       faults.py fill FOLDER COMMAND...   FOLDER, which gets the temporary files too, is a full disk that
                                          grows. This needs a mount namespace

Each attempt is a fork, so that the libraries are imported once.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import csifpga
from csifpga.cli import main

fault, folder, *command = sys.argv[1:]
out = command[command.index("--out") + 1]
__import__("csifpga.model.trainer" if command[0] == "train" else "csifpga.hls.writer")


def kill_at_a_new_place(seen):
    """A place is a stage that writes or moves its files, or a file that takes its final name."""
    armed = []

    def hook(event, arguments):
        if armed and event != "os.killpg":
            os.killpg(0, signal.SIGKILL)
        writing = event == "open" and arguments[2] & os.O_CREAT
        if (writing or event == "os.rename") and folder in str(arguments[0]):
            stage = re.search(r"\.stages/([\w-]+)/", str(arguments[0]))
            if stage and (writing or ".stages" not in str(arguments[1])):
                place = f"{'writing' if writing else 'moving'} {stage[1]}"
            elif not writing and ".stages" not in str(arguments[0]) and ".cache" not in str(arguments[0]):
                place = Path(arguments[1]).name
            else:
                return
            if place not in seen:
                os.write(2, f"\n{place}".encode())
                armed.append(place)

    sys.addaudithook(hook)


def attempt(seen):
    """The exit status, and what went to standard error."""
    with tempfile.TemporaryFile("w+") as printed:
        if not (child := os.fork()):
            os.setpgid(0, 0)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(printed.fileno(), 2)
            if fault == "kill":
                kill_at_a_new_place(seen)
            else:
                tempfile.tempdir = os.environ["TMPDIR"] = folder
            try:
                os._exit(main(command))  # the libraries' own exit would wait for the parent's threads
            finally:
                traceback.print_exc()
                os._exit(99)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        printed.seek(0)
        return status, printed.read()


def resize(kilobytes, *options):
    settings = ",".join([*options, f"size={kilobytes}k"])
    subprocess.run(["mount", "-t", "tmpfs", "-o", settings, "tmpfs", folder], check=True)


def readable():
    """What a user would get from the folder now."""
    try:
        if command[0] == "train":
            return csifpga.load_model(out).identity
        return [each.multipliers for each in csifpga.read_latency(out)]
    except csifpga.InputError:
        return None


seen, room = [], 4
if fault == "fill":
    resize(room)
for _ in range(60):
    status, printed = attempt(seen)
    if not status:
        break
    seen.append(printed.strip().splitlines()[-1])
    print(
        json.dumps({"status": status, "last": seen[-1], "printed": printed, "read": readable()}), flush=True
    )
    if fault == "fill":
        resize(room := room * int(os.environ.get("GROWTH", 3)), "remount")
if fault == "fill":
    shutil.copytree(out, f"{folder}-copy")
sys.exit(status)
