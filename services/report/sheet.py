"""A figure's frame: its style, title, plots, scales and legend.

Layouts are fixed and ticks are few, since measuring text is most of a figure's cost. Text stays
SVG text, which the browser sets in a font that has the reader's script.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from featpick.services.report.charts import Axis
from featpick.services.report.wording import printable

INK, MUTED, _RULE = "#1c2733", "#566270", "#e4e8ec"

# Inches.
WIDTH, LEFT, RIGHT = 5.0, 0.66, 0.2
_TOP, _AXIS_TEXT = 0.36, 0.54
_LEGEND_ROW, _LEGEND_KEY, _CHARACTER = 0.2, 0.45, 0.072

_LONGEST_LABEL = 28
_LOG_SCALE_RATIO = 15

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#aab3bd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    "xtick.color": "#aab3bd",
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
}


class Sheet:
    """A figure with a title, a band of `plot_height` for its plots, and a legend beneath."""

    def __init__(self, title: str, legend: Sequence[str], plot_height: float) -> None:
        self._legend = [shortened(label) for label in legend]
        self._columns = _legend_columns(self._legend)
        self._legend_height = _LEGEND_ROW * math.ceil(len(legend) / self._columns) + 0.08
        self._plot_height = plot_height
        self._height = self._legend_height + _AXIS_TEXT + plot_height + _TOP
        self._figure = Figure((WIDTH, self._height))
        self.write(shortened(title, 52), 0.02, -0.18, weight="bold", size=10.5)

    def plot(self, left: float = LEFT, top: float = 0, width: float = 0, height: float = 0) -> Axes:
        """In inches from the band's top left; by default it takes the rest of the band."""
        width, height = width or WIDTH - left - RIGHT, height or self._plot_height
        bottom = self._height - _TOP - top - height
        box = (left / WIDTH, bottom / self._height, width / WIDTH, height / self._height)
        axes = self._figure.add_axes(box)
        # Stated positions spare measuring every label.
        axes.set_title("", y=1)
        axes.xaxis.set_label_coords(0.5, 0)
        axes.yaxis.set_label_coords(0, 0.5)
        return axes

    def rows(
        self, labels: Sequence[str], x: Axis, left: float = 0, top: float = 0, height: float = 0
    ) -> Axes:
        """A plot with a labelled row for each of `labels`, from the top down."""
        axes = self.plot(left or row_labels_width(labels), top, height=height)
        labels = [shortened(label) for label in labels]
        axes.set_yticks(range(len(labels)), labels, color=INK)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        scale(axes, "x", x)
        axes.grid(axis="x")
        return axes

    def write(self, text: str, left: float, top: float, **style: Any) -> None:
        self._figure.text(left / WIDTH, 1 - (_TOP + top) / self._height, text, **style)

    def finished(self, handles: Sequence[Artist], x_label: str, y_label: str = "") -> Figure:
        middle = (self._figure.axes[0].get_position().x0 * WIDTH + WIDTH - RIGHT) / 2
        self.write(x_label, middle, self._plot_height + 0.41, ha="center", color=MUTED)
        upright = {"rotation": 90, "rotation_mode": "anchor", "ha": "center", "color": MUTED}
        self.write(y_label, 0.14, self._plot_height / 2, **upright)
        self._figure.legend(
            handles, self._legend, loc="lower center", ncols=self._columns, borderaxespad=0
        )
        return self._figure


def row_labels_width(labels: Sequence[str]) -> float:
    return 0.2 + _CHARACTER * max(len(shortened(label)) for label in labels)


def scale(axes: Axes, which: str, axis: Axis, most_ticks: int = 6) -> None:
    """Set one axis's limits and a handful of ticks. Plot a `ratio` as its logarithm."""
    start, stop = axis.limits or getattr(axes, f"get_{which}lim")()
    ticks: Any
    if axis.scale == "ratio":
        start, stop = math.log(start), math.log(stop)
        step = math.ceil((stop - start) / math.log(2) / most_ticks)
        ticks = np.arange(-most_ticks, most_ticks + 1) * math.log(2**step if step < 3 else 10)
    elif axis.scale == "count" and stop > _LOG_SCALE_RATIO * start > 0:
        axes.set(**{f"{which}scale": "log"})
        axes.minorticks_off()
        steps = (1, 2, 5) if stop < 500 * start else (1,)
        ticks = [step * 10**power for power in range(13) for step in steps]
    else:
        locator = MaxNLocator(most_ticks, steps=[1, 2, 5, 10], integer=axis.scale == "count")
        ticks = locator.tick_values(start, stop)
    ticks = [tick for tick in ticks if start - 1e-9 <= tick <= stop + 1e-9]
    getattr(axes, f"{which}axis").set_ticks(ticks, _tick_labels(ticks, axis))
    axes.set(**{f"{which}lim": (start, stop)})


def _tick_labels(ticks: Sequence[float], axis: Axis) -> list[str]:
    if axis.scale == "percent":
        return [f"{round(tick * 100, 6):zg}%" for tick in ticks]
    if axis.scale == "ratio":
        return [f"\N{MULTIPLICATION SIGN}{math.exp(tick):.3g}" for tick in ticks]
    if 0 < max(map(abs, ticks), default=0) < 1e-4 or max(map(abs, ticks), default=0) >= 1e7:
        return [f"{tick:z.3g}" for tick in ticks]
    decimals = next(n for n in range(10) if np.allclose(np.round(ticks, n), ticks, 0) or n == 9)
    return [f"{tick:z,.{decimals}f}" for tick in ticks]


def shortened(label: str, longest: int = _LONGEST_LABEL) -> str:
    """Cut in the middle, since names often differ only at the end."""
    text = printable(label)
    if len(text) <= longest:
        return text
    tail = longest // 4
    return f"{text[: longest - tail - 1]}\N{HORIZONTAL ELLIPSIS}{text[-tail:]}"


def _legend_columns(labels: Sequence[str]) -> int:
    """As many as fit across the figure."""
    widths = np.array([_LEGEND_KEY + _CHARACTER * len(label) for label in labels])
    for columns in range(len(labels), 1, -1):
        if sum(column.max() for column in np.array_split(widths, columns)) <= WIDTH:
            return columns
    return 1
