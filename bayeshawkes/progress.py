"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec


@contextmanager
def progress_bar(label: str, quiet: bool) -> Iterator[Callable[[float], None]]:
    """A bar with the time spent and left. It shows in a terminal or a notebook, and pulses until told a share."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("left"),
        progress.TimeRemainingColumn(),
    )
    if console.is_jupyter and find_spec("ipywidgets") is None:
        quiet = True  # rich would only print a warning.
    hidden = quiet or not (console.is_terminal or console.is_jupyter)
    with progress.Progress(*columns, console=console, transient=True, disable=hidden, speed_estimate_period=600) as bar:
        task = bar.add_task(label, total=None)
        yield lambda share: bar.update(task, total=1.001, completed=share)
