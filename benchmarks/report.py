"""From measured rows to tables and a chart."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmarks.measuring import Row

Rival = Callable[[str], bool]


def eager(label: str) -> bool:
    return " " not in label and label != "xplace"


def speedup(row: Row, rival: Rival = eager) -> float | None:
    """The time of the fastest rival over ours."""
    times = [seconds for label, seconds in row.seconds.items() if rival(label)]
    return min(times) / row.seconds["xplace"] if times else None


def line(row: Row, bandwidth: float) -> str:
    times = "  ".join(f"{label} {_time(seconds)}" for label, seconds in row.seconds.items())
    times += "".join(f"  {label} differs" for label in row.differing)
    share = f"{row.nbytes / row.seconds['xplace'] / bandwidth:4.0%}"
    return (
        f"{speedup(row) or 0:6.2f}x {share:>5} {row.code[:44]:44} {row.dtype:9} {row.elements:>10,}  {times}"
    )


def _time(seconds: float) -> str:
    return f"{seconds * 1e3:.2f}ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f}us"


def summary(rows: Sequence[Row]) -> str:
    """Markdown: one line for each comparison that the project sets itself."""
    kernels = [row for row in rows if row.family not in ("library", "transfers", "fused")]
    large = [row for row in kernels if row.group in ("large", "huge")]
    spine = [row for row in large if row.family in ("divide", "linspace") and row.elements >= 8e6]
    small = [row for row in kernels if row.group == "small"]
    fused = [row for row in rows if row.family == "fused" and row.group == "large"]
    library = [row for row in rows if row.family == "library" and row.group == "large"]
    comparisons: list[tuple[str, str, Iterable[Row], Rival]] = [
        ("divide and linspace, 8 million elements and up", "best peer", spine, eager),
        ("the same", "best peer with `out=`", spine, lambda label: label.endswith("out=")),
        ("all kernels, 4 million and up", "best peer", large, eager),
        (
            "all kernels, 68 thousand and 1 million",
            "best peer",
            [r for r in kernels if r.group == "medium"],
            eager,
        ),
        ("64 elements", "PyTorch", small, "torch".__eq__),
        ("the same", "NumPy or CuPy", small, ("numpy", "cupy").__contains__),
        ("fused chains, 4 million and up", "eager PyTorch", fused, "torch".__eq__),
        ("the same", "best of `torch.compile`, `jax.jit`", fused, lambda label: label.endswith("compiled")),
        ("sort, matmul and FFT, 4 million and up", "NumPy or CuPy", library, ("numpy", "cupy").__contains__),
        ("the same", "best peer", library, eager),
        ("transfers", "best peer", [row for row in rows if row.family == "transfers"], eager),
        ("every case that it accepts", "xplace on the simulated XPU", rows, "xplace xpu".__eq__),
    ]
    lines = ["| Cases | Against | Count | Geometric mean | Worst | Under 1x |", "|---|---|--:|--:|--:|--:|"]
    for title, against, chosen, rival in comparisons:
        if ratios := [ratio for row in chosen if (ratio := speedup(row, rival))]:
            figures = f"{geometric_mean(ratios):.2f}x | {min(ratios):.2f}x | {sum(r < 1 for r in ratios)}"
            lines.append(f"| {title} | {against} | {len(ratios)} | {figures} |")
    return "\n".join(lines)


def chart(rows: Sequence[Row], title: str, path: Path) -> None:
    """A dot for each case, by family, in a panel for each range of sizes."""
    from matplotlib.figure import Figure

    panels = {
        "4 million elements and up": ("large", "huge"),
        "68 thousand and 1 million elements": ("medium",),
        "64 elements": ("small",),
    }
    families = list(dict.fromkeys(row.family for row in rows))
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    for axes, (name, groups) in zip(
        figure.subplots(1, 3, sharey=True, sharex=True), panels.items(), strict=True
    ):
        small, ratios = groups == ("small",), defaultdict(list)
        for row in rows:
            if row.group in groups and (ratio := speedup(row, "torch".__eq__ if small else eager)):
                ratios[families.index(row.family)].append(ratio)
        for place, values in ratios.items():
            axes.plot(values, [place] * len(values), "o", color="tab:blue", alpha=0.35, markersize=4)
            axes.plot(geometric_mean(values), place, "|", color="black", markersize=14, markeredgewidth=2)
        axes.axvline(1, color="tab:red", linewidth=1)
        axes.set(
            xscale="log",
            title=name,
            xlabel=f"times as fast as {'PyTorch' if small else 'the best peer'}",
        )
        axes.set_xticks([0.5, 1, 2, 4, 8, 16], ["0.5", "1", "2", "4", "8", "16"])
        axes.minorticks_off()
        axes.set_yticks(range(len(families)), families)
        axes.set_ylim(len(families) - 0.5, -0.5)
    figure.suptitle(f"{title}. A dot is a case, and a bar is its family's geometric mean.", fontsize=10)
    figure.savefig(path, dpi=100)
