"""The package as users get it: outside the checkout, in a fresh environment, without extras."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def demo(size, folder, out, *prefix):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "NUMBA", "PYTENSOR"))}
    home = {"HOME": str(folder / "home"), "XDG_CACHE_HOME": str(folder / "home/cache")}
    command = ["demo", "--out", out, *size([], ["--kernel", "exp1,exp2", "--baseline", "constant", "--method", "mle"])]
    text = run(*prefix, folder / "env/bin/bayeshawkes", *command, cwd=folder, env=clean | home)
    assert "is best by" in text
    assert "SIMULATED" in (folder / out / "report.html").read_text()


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.tiny("wheel")
def test_the_demo_writes_its_report(size, tmp_path, source):
    run("uv", "venv", "--python", "3.13", tmp_path / "env")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("uv", "build", "--wheel", "--out-dir", tmp_path / "dist", ROOT)
        (package,) = (tmp_path / "dist").glob("*.whl")
    run("uv", "pip", "install", "--python", tmp_path / "env", package)
    (tmp_path / "home").mkdir()
    if source == "git":
        demo(size, tmp_path, "first")
        return
    # Read-only from the start, so that the first run must put its compiled code elsewhere, and the second find it.
    (installed,) = tmp_path.glob("env/lib/*/site-packages/bayeshawkes")
    run("chmod", "-R", "a-w", installed)
    # Root may write anywhere, unless it gives that up.
    bound = [shutil.which("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    demo(size, tmp_path, "first", *bound)
    demo(size, tmp_path, "second", *bound)
    assert not list(installed.rglob("*.nbi"))
    run("chmod", "-R", "u+w", installed)
