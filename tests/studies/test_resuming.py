"""Real processes, a real Dask scheduler on loopback, and real kills."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pandas as pd
import psutil
import pytest
from support import interruptible

import bayeshawkes as bh
from bayeshawkes.cli import main
from bayeshawkes.studies import executors
from bayeshawkes.studies.executors import local_pool, run_jobs

WINDOWS = ["--window", "1h", "--step", "15min", "--kernel", "exp2,exp3", "--quiet"]


@pytest.fixture(scope="module")
def trades(days, tmp_path_factory):
    path = tmp_path_factory.mktemp("trades") / "trades.csv"
    pd.DataFrame({"time": days.origin + pd.to_timedelta(days.times, unit="s")}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def plain(trades):
    assert main(["study", str(trades), *WINDOWS, "--workers", "1", "--out", str(trades.parent / "plain")]) == 0
    return pd.read_parquet(trades.parent / "plain/fits.parquet")


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def under_way(trades, out, *options, rows=20):
    """The command, once it has finished about this many more windows."""
    log = out / "journal.sqlite-wal"
    before = log.stat().st_size if log.exists() else 0
    command = [sys.executable, "-m", "bayeshawkes", "study", trades, *WINDOWS, "--out", out, *options]
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=interruptible)
    until(lambda: process.poll() is not None or (log.exists() and log.stat().st_size > before + rows * 8200))
    assert process.poll() is None, process.stderr.read()
    return process


def ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_ctrl_c_and_a_kill_lose_nothing(trades, plain, tmp_path, capsys):
    arguments = ["study", str(trades), *WINDOWS, "--out", str(tmp_path), "--json"]
    first = under_way(trades, tmp_path, "--workers", "1")
    first.send_signal(signal.SIGINT)
    assert first.communicate(timeout=30)[1] == "bayeshawkes: interrupted\n"
    with pytest.raises(ValueError, match="unfinished"):
        bh.load_study(tmp_path)

    second = under_way(trades, tmp_path, "--workers", "1")
    second.suspend()
    assert main(arguments) == 1
    assert "running" in capsys.readouterr().err
    children = second.children(recursive=True)
    second.kill()
    second.communicate(timeout=30)
    until(lambda: all(map(ended, children)), 30)

    assert main([*arguments, "--workers", "2"]) == 0
    assert json.loads(capsys.readouterr().out)["windows"] == len(plain) // 2
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "fits.parquet"), plain, check_exact=True)
    assert not list(tmp_path.glob("journal*"))
    assert (tmp_path / "tables/kernels.tex").exists()


def test_a_local_pool_closes_quietly_with_jobs_waiting(monkeypatch, caplog):
    # More jobs are sent ahead than loky queues for its workers, so that some are still pending.
    monkeypatch.setattr(executors, "AHEAD", 20)
    jobs = run_jobs(lambda: local_pool(2), time.sleep, float, [0, *[60] * 50], lambda pool: None)
    assert next(jobs) == (0, None)
    jobs.close()
    assert not caplog.records


def test_only_the_job_that_kills_its_worker_is_given_up():
    def job(number):
        if number == 4:
            os._exit(1)
        return number**2

    found = dict(run_jobs(lambda: local_pool(2), job, int, range(12), lambda pool: None))
    assert "worker died" in str(found.pop(4))
    assert found == {number: number**2 for number in range(12) if number != 4}


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_table(trades, plain, tmp_path):
    with ExitStack() as stack:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", tmp_path / "scheduler.json"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        text = until(lambda: (file := tmp_path / "scheduler.json").exists() and file.read_text())
        running = under_way(trades, tmp_path / "study", "--scheduler", json.loads(text)["address"], rows=40)
        workers[0].kill()
        assert running.wait(timeout=300) == 0
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "study/fits.parquet"), plain, check_exact=True)
