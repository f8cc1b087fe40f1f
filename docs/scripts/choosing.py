"""Draw docs/images/choosing.png: for each kind of arm, the published threshold beside ours."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import brentq

import thresholds as th
from thresholds.engines.exact import crossing_probability

DELTA, K, LOOKS = 0.05, 10, 1000
PANELS = {
    "Gaussian": ("kk-gaussian-counts", "mixture-gaussian"),
    "Bernoulli": ("gk-counts", "mixture-bernoulli"),
    "exponential families": ("kk-counts", "mixture-general"),
}


def floor():
    """Return the constant threshold that one of K − 1 independent walks crosses with probability δ."""

    def excess(level):
        one = crossing_probability(f"{level:.6f}", looks=LOOKS, sides=1).probability
        return 1 - (1 - one) ** (K - 1) - DELTA

    return brentq(excess, 3, 10, xtol=1e-4)


def figure():
    count = np.geomspace(1, 1e7, 200)
    at = {"counts": (count, count), "t": K * count, "delta": DELTA, "K": K}
    picture = Figure(figsize=(10, 4.2), layout="constrained")
    axes = picture.subplots(1, len(PANELS), sharey=True)
    for ax, (title, (published, ours)) in zip(axes, PANELS.items(), strict=True):
        ax.semilogx(count, th.get(published)(**at), color="tab:orange", label=f"{published}")
        ax.semilogx(count, th.get(ours)(**at), color="tab:blue", linewidth=2.5, label=ours)
        ax.semilogx(count, th.get("heuristic")(**at), "--", color="grey", label="heuristic (no guarantee)")
        ax.set(title=title, xlabel="samples an arm", xlim=count[[0, -1]], ylim=(0, 55))
        ax.grid(alpha=0.25)
    level = floor()
    axes[0].plot([1, LOOKS], [level, level], ":", color="black", label=f"floor, {level:.2f} (see the text)")
    axes[0].set_ylabel(f"threshold at δ = {DELTA}, K = {K}")
    for ax in axes:
        ax.legend(loc="upper left", frameon=False)
    return picture


if __name__ == "__main__":
    figure().savefig(Path(__file__).parent.parent / "images" / "choosing.png", dpi=110)
