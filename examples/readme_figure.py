"""Draws the README's figure from two hours of simulated trades: `python examples/readme_figure.py`."""

from pathlib import Path

from matplotlib.figure import Figure

import bayeshawkes as bh

TRUTH = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}


def draw(path: Path) -> None:
    model = bh.Hawkes(bh.ExponentialSum(2))
    events = bh.simulate(model, TRUTH, duration=7200, seed=1)
    post = bh.sample(model, events, seed=1)
    figure = Figure((12, 3.6), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    bh.plot_intensity(post, left, start=3600, end=3900)
    bh.plot_kernel(post, middle, cumulative=True)
    bh.plot_qq({"exp2": post, "exp1": bh.fit_mle(bh.Hawkes(bh.ExponentialSum(1)), events)}, right)
    titles = "Simulated trades excite each other", "on two timescales,", "and one exponential does not fit."
    for ax, title in zip((left, middle, right), titles, strict=True):
        ax.set_title(title, loc="left", y=1.16, fontweight="bold", fontsize=11)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    draw(Path(__file__).parents[1] / "docs" / "images" / "overview.png")
