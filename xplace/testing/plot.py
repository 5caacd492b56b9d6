"""The plot of error along a program."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xplace.testing.comparison import Run, Step
from xplace.testing.values import is_inexact

FORMATS = (".png", ".svg", ".pdf")
_BLUE, _ORANGE, _RED, _GREY = "#1f6fb5", "#e08a1e", "#c0262d", "#6b7280"


def new_figure(path: str | os.PathLike[str]) -> Any:
    """It raises if the plot could not be drawn, so call it before any long work."""
    if Path(path).suffix.lower() not in FORMATS:
        raise ValueError(f"A plot is written as {', '.join(FORMATS)}, and {path} ends in none of them.")
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ValueError("A plot needs matplotlib: install xplace[plot].") from None
    return Figure(layout="constrained")


def plot(runs: Sequence[Run], path: str | os.PathLike[str]) -> None:
    figure = new_figure(path)
    if not any(run.steps for run in runs):
        raise ValueError("Nothing was compared, so there is nothing to plot.")
    figure.set_size_inches(10, 4.2 * len(runs))
    for axes, run in zip(figure.subplots(len(runs), squeeze=False)[:, 0], runs, strict=True):
        _draw(axes, run)
    figure.savefig(path, dpi=130)


def _draw(axes: Any, run: Run) -> None:
    """The axis is logarithmic, so no error and infinite error each get a row of their own at its ends."""
    floats = [step for step in run.steps if is_inexact(step.dtype)]
    values = [value for step in run.steps for value in (step.error, step.made, step.tolerance) if value]
    powers = [math.log10(value) for value in values if value < math.inf] or [0.0]
    high = math.ceil(max(powers))
    low = min(max(math.floor(min(powers)), high - 18), high - 1)

    def height(value: float) -> float:
        return low - 1 if not value else high + 1 if value == math.inf else max(math.log10(value), low)

    def line(steps: Sequence[Step], name: str, label: str, **style: Any) -> None:
        if steps:
            heights = [height(getattr(step, name)) for step in steps]
            axes.plot([step.number for step in steps], heights, label=label, **style)

    few = len(run.steps) <= 60
    line(floats, "error", "error in all", color=_BLUE, linewidth=1.3, marker="o" * few, markersize=4)
    made = [step for step in floats if step.made]
    line(made, "made", "made by the op", color=_ORANGE, linestyle="", marker="o", markersize=2.5)
    wrong = [step for step in run.steps if step.error and not is_inexact(step.dtype)]
    line(wrong, "error", "share of integers that differ", color=_RED, linestyle="", marker="x")
    line(floats, "tolerance", "tolerance", color=_GREY, linestyle="--", linewidth=1, drawstyle="steps-mid")
    if (first := run.first) and first.number:
        place = f" at {Path(first.where).name}" * bool(first.where)
        axes.axvline(
            first.number, color=_RED, linewidth=1, label=_inert(f"first divergence: {first.op}{place}")
        )
    ticks = {low - 1: "0"} | {n: f"1e{n}" for n in range(high, low - 1, -1 - (high - low > 10))}
    ticks |= {high + 1: "inf"} if math.inf in values else {}
    axes.set_yticks(list(ticks), list(ticks.values()))
    if len(run.steps) <= 30:
        names = [_inert(step.op) for step in run.steps]
        axes.set_xticks([step.number for step in run.steps], names, rotation=40, ha="right")
    axes.set(xlabel="arrays, in the program's order", ylabel="largest gap / largest magnitude")
    axes.set_title(_inert(f"{run.subject} against {run.reference}"), loc="left", pad=26)
    axes.grid(axis="y", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.lines:
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False, borderaxespad=0, fontsize=9
        )


def _inert(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics, and its font has few scripts."""
    return ascii(text[-90:])[1:-1].replace("$", r"\$")
