"""The notebooks run, and reach the conclusions that their simulated trades call for."""

from pathlib import Path

import nbclient
import nbformat
import pytest
from jupyter_client import KernelManager

EXAMPLES = Path(__file__).parents[1] / "examples"
CONCLUSIONS = {
    "quick_start": "post.converged and abs(post.params['n'] - 0.79) < 0.1",
    "how_many_timescales": "found.timescales.idxmax() == 2 and table.index[-1] == 'pl15'",
    "many_windows": "study.best == 'exp2' and len(study.fits) > 150 and study.failures.empty",
    "self_excited_or_driven": "table.loc['exp2', 'd_aic'] > 10 and hawkes.params['n'] > 0.3",
    "own_pymc_model": "mine.converged and table['d_loo'].max() < 3",
    "order_book": "scores['by state'] > scores['plain'] and by_state.params['imbalance_coefficient'][0] > 0.3",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs cells in an empty namespace. One kernel serves all the notebooks, so PyMC loads once."""
    manager = KernelManager(client_class="jupyter_client.asynchronous.AsyncKernelClient")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND", raising=False)
        manager.start_kernel(cwd=tmp_path_factory.mktemp("notebooks"))

    def run(cells):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("%reset -f"), *cells])
        client = nbclient.NotebookClient(notebook, km=manager, timeout=900)
        client.execute()
        client.kc.stop_channels()
        return [cell for cell in notebook.cells if cell.cell_type == "code"]

    yield run
    manager.shutdown_kernel(now=True)


def cells_of(name):
    return nbformat.read(EXAMPLES / f"{name}.ipynb", as_version=4).cells


def test_every_notebook_is_listed_and_has_no_outputs():
    assert {path.stem for path in EXAMPLES.glob("*.ipynb")} == set(CONCLUSIONS)
    assert not any(cell.get("outputs") for name in CONCLUSIONS for cell in cells_of(name))


@pytest.mark.parametrize("name", CONCLUSIONS)
def test_a_notebook_runs_and_concludes_rightly(run, name):
    for cell in run([*cells_of(name), nbformat.v4.new_code_cell(f"assert {CONCLUSIONS[name]}")]):
        drawn = any("image/png" in output.get("data", {}) for output in cell.outputs)
        assert drawn == ("bh.plot_" in cell.source), cell.source


@pytest.mark.parametrize("name", CONCLUSIONS)
def test_one_line_swaps_in_the_users_file(run, name, tmp_path):
    (file := tmp_path / "trades.csv").write_text("time\n" + "".join(f"{i * 1.7:.1f}\n" for i in range(100)))
    if name == "order_book":
        book = "1000100,5,1000000,5"
        header = "ts_event,action,side,price,size,ask_px_00,ask_sz_00,bid_px_00,bid_sz_00\n"
        file.write_text(header + "".join(f"{1_700_000_000 + i * 1.7:.1f},A,B,1000000,1,{book}\n" for i in range(100)))
    first = next(cell for cell in cells_of(name) if cell.cell_type == "code")
    first.source = first.source.replace("FILE = None", f"FILE = {str(file)!r}")
    run([first, nbformat.v4.new_code_cell("assert events.cleaning.rows == 100")])
