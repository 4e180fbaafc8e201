"""Draws the README's figure from two hours of simulated trades: `python examples/readme_figure.py`."""

import io
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import bayeshawkes as bh

TRUTH = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}


def draw(path: Path) -> None:
    model = bh.Hawkes(bh.ExponentialSum(2))
    events = bh.simulate(model, TRUTH, duration=7200, seed=1)
    post = bh.sample(model, events, seed=1)
    figure = Figure((12, 3.3), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    bh.plot_intensity(post, left, start=3600, end=3900)
    bh.plot_kernel(post, middle, cumulative=True)
    bh.plot_qq({"2 exponentials": post, "1": bh.fit_mle(bh.Hawkes(bh.ExponentialSum(1)), events)}, right)
    figure.savefig(drawn := io.BytesIO(), format="png", dpi=130)
    # A palette makes the file a third of the size.
    Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


if __name__ == "__main__":
    draw(Path(__file__).parents[1] / "docs" / "images" / "overview.png")
