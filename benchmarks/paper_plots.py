"""The small line plots of docs/papers.md."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

IMAGES = Path(__file__).parents[1] / "docs" / "images"
MARKED_POINTS = 10

Lines = Mapping[str, Sequence[float]]


def plot(
    name: str, x_label: str, panels: Mapping[str, Lines], *, one_scale: bool, log: bool = False
) -> None:
    """One panel for each title, with its lines counted from 1. A label keeps its colour."""
    figure = Figure((3.1 * len(panels), 3.1), layout="constrained")
    legend = {}
    labels = list(dict.fromkeys(label for lines in panels.values() for label in lines))
    row = figure.subplots(1, len(panels), sharey=one_scale)
    for axes, (title, lines) in zip(row, panels.items(), strict=True):
        for label, values in lines.items():
            style = f"C{labels.index(label)}" + ("o-" if len(values) <= MARKED_POINTS else "-")
            (legend[label],) = axes.plot(range(1, len(values) + 1), values, style, markersize=3)
        axes.set_title(title, fontsize=9)
        axes.set(xlabel=x_label, yscale="log" if log else "linear")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        legend.values(), legend, loc="outside lower center", ncols=3, frameon=False, fontsize=8
    )
    IMAGES.mkdir(parents=True, exist_ok=True)
    figure.savefig(IMAGES / f"papers-{name}.png", dpi=100, metadata={"Software": None})
