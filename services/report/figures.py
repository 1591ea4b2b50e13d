"""Charts drawn as SVG by matplotlib.

Layouts are fixed and ticks are few, since measuring text is most of a figure's cost. Text stays
SVG text, which the browser sets in a font that has the reader's script.
"""

import io
import math
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from featpick.services.report.blocks import Axis, BarChart, Chart, LineChart, Series
from featpick.services.report.wording import printable

# Okabe and Ito's palette, without its yellow; past seven lines, dashes tell them apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#3d3d3d")
_LINE_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)))
_GUIDE_DASHES = ((0, (6, 3)), (0, (1.2, 2)), (0, (6, 2, 1.2, 2)), (0, (2.5, 2.5)))
_INK, _MUTED, _RULE = "#1c2733", "#566270", "#e4e8ec"

# Inches.
_WIDTH, _PLOT_HEIGHT, _BAR_HEIGHT = 5.0, 2.6, 0.17
_LEFT, _RIGHT, _TOP, _AXIS_TEXT = 0.66, 0.2, 0.36, 0.54
_LEGEND_ROW, _LEGEND_KEY, _CHARACTER = 0.2, 0.45, 0.072

_LONGEST_LABEL = 28
_LOG_SCALE_RATIO = 15

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": _INK,
    "axes.labelcolor": _MUTED,
    "axes.edgecolor": "#aab3bd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    "xtick.color": "#aab3bd",
    "xtick.labelcolor": _MUTED,
    "ytick.labelcolor": _MUTED,
    "ytick.left": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
}

# matplotlib's settings and font cache belong to the whole process.
_DRAWING = threading.Lock()


def draw(chart: Chart) -> str:
    """The chart as an SVG document: the same bytes on every run, whatever the user's settings."""
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({**_STYLE, "svg.hashsalt": chart.title})
        figure = _lines(chart) if isinstance(chart, LineChart) else _bars(chart)
        svg = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=no_metadata)
    return svg.getvalue()


def _lines(chart: LineChart) -> Figure:
    drawn = [series for series in chart.series if series.points]
    named = [series for series in drawn if series.role != "baseline"]
    sheet = _Sheet(chart.title, [series.label for series in named], _PLOT_HEIGHT)
    axes = sheet.axes
    handles = [_plot(axes, series) for series in named]
    for series in drawn:
        if series.role == "baseline":
            _plot(axes, series)
    _scale(axes, "x", chart.x)
    _scale(axes, "y", chart.y)
    axes.grid(axis="y")
    return sheet.finished(handles, chart.x.label, chart.y.label)


def _plot(axes: Axes, series: Series) -> Artist:
    x, y = np.transpose(series.points)
    colour = _COLOURS[series.look % len(_COLOURS)]
    style: dict[str, Any]
    if series.role == "guide":
        dashes = _GUIDE_DASHES[series.look % len(_GUIDE_DASHES)]
        style = {"color": _MUTED, "linestyle": dashes, "linewidth": 1.1}
    elif series.role == "baseline":
        style = {"color": colour, "linestyle": _GUIDE_DASHES[0], "linewidth": 0.8}
    elif series.role == "spot":
        style = {"color": colour, "linestyle": "", "marker": "D", "markersize": 6}
    elif series.role == "mark":
        style = {"color": _INK, "linestyle": "", "marker": "o", "markersize": 9, "zorder": 5}
        style |= {"markerfacecolor": "none", "markeredgewidth": 1.5, "clip_on": False}
    else:
        style = {
            "color": colour,
            "linestyle": _LINE_DASHES[series.look // len(_COLOURS) % len(_LINE_DASHES)],
            "linewidth": 1.3 if series.look else 2.2,
            "zorder": 3 if series.look else 4,
            "marker": "o" if series.role != "line" or len(x) == 1 else "",
            "markersize": 3.5,
            "drawstyle": "steps-post" if series.role == "steps" else "default",
        }
    if series.band and not series.look:  # several bands would blend into one
        low, high = np.transpose(series.band)
        outline = np.append(x, x[::-1]), np.append(low, high[::-1])
        axes.fill(*outline, color=colour, alpha=0.14, linewidth=0)
    return axes.plot(x, y, **style)[0]


def _scale(axes: Axes, which: str, axis: Axis) -> None:
    """Set one axis's limits and a handful of ticks."""
    start, stop = axis.limits or getattr(axes, f"get_{which}lim")()
    if axis.scale == "count" and stop > _LOG_SCALE_RATIO * start > 0:
        axes.set(**{f"{which}scale": "log"})
        axes.minorticks_off()
        steps = (1, 2, 5) if stop < 500 * start else (1,)
        ticks: Any = [step * 10**power for power in range(13) for step in steps]
    else:
        locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.scale == "count")
        ticks = locator.tick_values(start, stop)
    ticks = [tick for tick in ticks if start - 1e-9 <= tick <= stop + 1e-9]
    getattr(axes, f"{which}axis").set_ticks(ticks, _tick_labels(ticks, axis))
    axes.set(**{f"{which}lim": (start, stop)})


def _tick_labels(ticks: Sequence[float], axis: Axis) -> list[str]:
    if axis.scale == "percent":
        return [f"{round(tick * 100, 6):zg}%" for tick in ticks]
    decimals = next(n for n in range(10) if np.allclose(np.round(ticks, n), ticks) or n == 9)
    return [f"{tick:z,.{decimals}f}" for tick in ticks]


def _bars(chart: BarChart) -> Figure:
    labels = [_short(label) for label in chart.labels]
    names = [*chart.series, *(chart.guide[:1] if chart.guide else ())]
    height = _BAR_HEIGHT * (len(chart.series) * len(labels) + 1)
    sheet = _Sheet(chart.title, names, height, left=0.2 + _CHARACTER * max(map(len, labels)))
    axes = sheet.axes
    thickness = 0.8 / len(chart.series)
    handles: list[Artist] = []
    for index, values in enumerate(chart.series.values()):
        rows = np.arange(len(labels)) - 0.4 + (index + 0.5) * thickness
        colour = _COLOURS[0] if index else "#b5d5ea"
        handles.append(axes.barh(rows, values, thickness * 0.92, color=colour)[0])
        for row, value in zip(rows, values, strict=True):
            ink = "white" if index else _INK
            axes.text(0.012, row, f"{value:.1%}", va="center_baseline", size=7.5, color=ink)
    if chart.guide:
        handles.append(axes.axvline(chart.guide[1], color=_INK, linestyle=_GUIDE_DASHES[3], lw=1))
    axes.set_yticks(range(len(labels)), labels, color=_INK)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    _scale(axes, "x", Axis(chart.measure, (0, 1), "percent"))
    axes.grid(axis="x")
    return sheet.finished(handles, chart.measure)


def _short(label: str, longest: int = _LONGEST_LABEL) -> str:
    text = printable(label)
    return text if len(text) <= longest else f"{text[: longest - 1]}\N{HORIZONTAL ELLIPSIS}"


def _legend_columns(labels: Sequence[str]) -> int:
    """As many as fit across the figure."""
    widths = np.array([_LEGEND_KEY + _CHARACTER * len(label) for label in labels])
    for columns in range(len(labels), 1, -1):
        if sum(column.max() for column in np.array_split(widths, columns)) <= _WIDTH:
            return columns
    return 1


class _Sheet:
    """A figure with a title, one plot, and room beneath for its legend."""

    def __init__(
        self, title: str, legend: Sequence[str], plot_height: float, left: float = _LEFT
    ) -> None:
        self.legend = [_short(label) for label in legend]
        self.columns = _legend_columns(self.legend)
        self.legend_height = _LEGEND_ROW * math.ceil(len(legend) / self.columns) + 0.08
        bottom = self.legend_height + _AXIS_TEXT
        self.height = bottom + plot_height + _TOP
        self.figure = Figure((_WIDTH, self.height))
        width = _WIDTH - left - _RIGHT
        self.axes = self.figure.add_axes(
            (left / _WIDTH, bottom / self.height, width / _WIDTH, plot_height / self.height)
        )
        self.axes.set_title("", y=1)  # a stated position spares measuring every label
        self._write(_short(title, 52), 0.02, self.height - 0.18, weight="bold", size=10.5)

    def finished(self, handles: Sequence[Artist], x_label: str, y_label: str = "") -> Figure:
        box = self.axes.get_position()
        middle_x, middle_y = (box.x0 + box.x1) / 2 * _WIDTH, (box.y0 + box.y1) / 2 * self.height
        self._write(x_label, middle_x, self.legend_height + 0.13, ha="center", color=_MUTED)
        upright = {"rotation": 90, "rotation_mode": "anchor", "ha": "center", "color": _MUTED}
        self._write(y_label, 0.14, middle_y, **upright)
        self.axes.xaxis.set_label_coords(0.5, 0)
        self.axes.yaxis.set_label_coords(0, 0.5)
        self.figure.legend(
            handles, self.legend, loc="lower center", ncols=self.columns, borderaxespad=0
        )
        return self.figure

    def _write(self, text: str, x: float, y: float, **style: Any) -> None:
        self.figure.text(x / _WIDTH, y / self.height, text, **style)
