"""Every benchmark, or those named, each in a process of its own. Run it while nothing else does:

uv run --isolated --python 3.12 --group peers python benchmarks/run.py
"""

import os
import subprocess
import sys
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

NAMES = "gradient mle libraries simulation sampling interfaces features study driven positions dead_time loo reading"
NAMES += " many_types factors"
failed = []


def run(title, name, *arguments, **variables):
    print(f"\n## {title}\n", flush=True)
    command = [sys.executable, "-W", "ignore::SyntaxWarning", Path(__file__).with_name(f"{name}.py"), *arguments]
    if subprocess.run(command, env=os.environ | variables).returncode:
        failed.append(title)


for name in sys.argv[1:] or NAMES.split():
    run(name, name)
    if name == "gradient" and "+avx512" in (features := get_host_cpu_features().flatten()):
        run("gradient, without AVX-512", name, "--brief", NUMBA_CPU_FEATURES=features.replace("+avx512", "-avx512"))
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
