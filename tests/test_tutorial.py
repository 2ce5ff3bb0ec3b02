"""The wheel, in an environment of its own outside the checkout, runs the tutorial."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_is_whole_and_runs_the_tutorial(tmp_path):
    unbuilt = shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=unbuilt)
    package = source / "src/csifpga"
    wanted = {
        f"csifpga/{Path(folder, name).relative_to(package)}"
        for folder, _, names in os.walk(package, followlinks=True)
        for name in names
    }
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == wanted

    # The dependencies are borrowed. A path that a .pth file adds does not bring the editable install.
    home = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    subprocess.run([*pip, "--python", home / "bin/python", "install", "--no-deps", wheel], check=True)
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    path = os.pathsep.join([str(home / "bin"), sysconfig.get_path("scripts"), os.environ["PATH"]])

    _install, *steps = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text())
    script = "".join([*steps, "python -c 'import csifpga.rtl as rtl; print(rtl.__file__)'"])
    (tmp_path / "work").mkdir()
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path / "work",
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith(str(home))
    assert (tmp_path / "work/build/hs/report.html").exists()
