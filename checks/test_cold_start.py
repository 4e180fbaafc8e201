import json
import os
import subprocess
import sys


def test_two_processes_start_at_once_on_a_cold_cache(size, tmp_path):
    caches = {"NUMBA_CACHE_DIR": str(tmp_path / "numba"), "PYTENSOR_FLAGS": f"base_compiledir={tmp_path / 'pytensor'}"}
    command = [sys.executable, "-m", "bayeshawkes", "demo", "--kernel", "exp2", "--json"]
    command += size([], ["--method", "mle", "--baseline", "constant"])

    def start():
        return subprocess.Popen(command, env=os.environ | caches, stdout=subprocess.PIPE)

    first, second = (json.load(process.stdout)["models"]["exp2"]["params"] for process in [start(), start()])
    assert first == second == json.load(start().stdout)["models"]["exp2"]["params"]
