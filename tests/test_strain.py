"""A command that is interrupted, or runs out of room, says so and spoils no earlier result."""

import resource
import signal
import subprocess
import sys

import pytest
from support import interruptible

from bayeshawkes.cli import main


@pytest.fixture
def earlier(tmp_path):
    """The options of a fit, and what its first run left in the folder."""
    main(["simulate", "--seed", "1", "--duration", "40000", "--out", str(tmp_path / "trades.csv")])
    options = [
        "fit",
        str(tmp_path / "trades.csv"),
        "--kernel",
        "exp2",
        "--baseline",
        "constant",
        "--out",
        str(tmp_path / "out"),
    ]
    assert main([*options, "--method", "mle"]) == 0
    return options, lambda: {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}


def command(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-m", "bayeshawkes", *arguments], **pipes, **options)


def test_a_full_disk(earlier):
    options, files = earlier
    before = files()
    process = command(
        *options, "--method", "mle", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
    )
    message = process.communicate()[1]
    assert (process.returncode, message.count("\n")) == (1, 1), message
    assert "exp2.nc" in message
    assert files() == before


def test_ctrl_c(earlier):
    options, files = earlier
    before, process = files(), command(*options, "--draws", "1000000", preexec_fn=interruptible)
    process.stdout.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(8)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1] == "bayeshawkes: interrupted\n"
    assert files() == before


def test_ctrl_c_in_a_simulation_is_a_keyboard_interrupt():
    script = (
        "import os, signal, threading, bayeshawkes as bh\n"
        "model, params = bh.Hawkes(bh.ExponentialSum(1)), {'mu': 1, 'n': 0.5, 'tau': 1}\n"
        "bh.simulate(model, params, 1)\n"
        "try:\n"
        "    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()\n"
        "    while True: bh.simulate(model, params, 9e6)\n"
        "except KeyboardInterrupt: print('stopped')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, preexec_fn=interruptible)
    assert (done.stdout, done.stderr) == ("stopped\n", "")


def test_ctrl_c_within_a_long_compiled_call():
    script = (
        "import hashlib, sys; from bayeshawkes import cli\n"
        "cli.show_events = lambda _: print(flush=True) or hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)\n"
        "sys.exit(cli.main(['events', 'unread.csv']))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", script], **pipes, preexec_fn=interruptible)
    process.stdout.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.3)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=60)[1], process.returncode) == ("bayeshawkes: interrupted\n", 130)
