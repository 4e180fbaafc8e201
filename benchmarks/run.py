"""Every benchmark, or those named, each in a process of its own. Run it while nothing else does:

uv run --isolated --python 3.12 --group peers python benchmarks/run.py
"""

import subprocess
import sys
from pathlib import Path

NAMES = ["gradient", "mle", "simulation", "sampling", "study", "driven", "interfaces", "positions", "loo", "reading"]

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run(
        [sys.executable, "-W", "ignore::SyntaxWarning", Path(__file__).with_name(f"{name}.py")]
    ).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
