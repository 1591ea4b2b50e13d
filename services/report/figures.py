"""Charts drawn as SVG by matplotlib."""

import io
import math
import threading
import warnings
from functools import singledispatch
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from featpick.services.report.charts import (
    Axis,
    BarChart,
    Chart,
    DotChart,
    ForestChart,
    LevelChart,
    LineChart,
    Panel,
    PanelChart,
    Series,
)
from featpick.services.report.sheet import (
    INK,
    LEFT,
    MUTED,
    RIGHT,
    STYLE,
    WIDTH,
    Sheet,
    row_labels_width,
    scale,
    shortened,
)

# Okabe and Ito's palette, without its yellow; past seven lines, dashes tell them apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#3d3d3d")
_LINE_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)))
_GUIDE_DASHES = ((0, (6, 3)), (0, (1.2, 2)), (0, (6, 2, 1.2, 2)), (0, (2.5, 2.5)))
_MARKERS = "osD^vPX"
_GAP_MARKER: dict[str, Any] = {"marker": "D", "markersize": 4.5, "markerfacecolor": "white"}

# Inches.
_PLOT_HEIGHT, _BAR_HEIGHT, _DOT_HEIGHT = 2.6, 0.17, 0.1
_ROW_HEIGHT = 0.21
_PANEL_TITLE, _PANEL_HEIGHT, _PANEL_TICKS, _PANEL_GAP = 0.24, 0.95, 0.3, 0.25

# matplotlib's settings and font cache belong to the whole process.
_DRAWING = threading.Lock()


def draw(chart: Chart) -> str:
    """The chart as an SVG document: the same bytes on every run, whatever the user's settings."""
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({**STYLE, "svg.hashsalt": chart.title})
        svg = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        _figure(chart).savefig(svg, format="svg", metadata=no_metadata)
    return svg.getvalue()


@singledispatch
def _figure(chart: Chart) -> Figure:
    raise TypeError(type(chart))


def _colour(look: int) -> str:
    return _COLOURS[look % len(_COLOURS)]


@_figure.register
def _lines(chart: LineChart) -> Figure:
    drawn = [series for series in chart.series if series.points]
    named = [series for series in drawn if series.role != "baseline"]
    sheet = Sheet(chart.title, [series.label for series in named], _PLOT_HEIGHT)
    axes = sheet.plot()
    handles = [_plot(axes, series) for series in named]
    for series in drawn:
        if series.role == "baseline":
            _plot(axes, series)
    scale(axes, "x", chart.x)
    scale(axes, "y", chart.y)
    axes.grid(axis="y")
    return sheet.finished(handles, chart.x.label, chart.y.label)


def _plot(axes: Axes, series: Series) -> Artist:
    x, y = np.transpose(series.points)
    colour = _colour(series.look)
    style: dict[str, Any]
    if series.role == "guide":
        dashes = _GUIDE_DASHES[series.look % len(_GUIDE_DASHES)]
        style = {"color": MUTED, "linestyle": dashes, "linewidth": 1.1}
    elif series.role == "baseline":
        style = {"color": colour, "linestyle": _GUIDE_DASHES[0], "linewidth": 0.8}
    elif series.role == "spot":
        style = {"color": colour, "linestyle": "", "marker": "D", "markersize": 6}
    elif series.role == "mark":
        style = {"color": INK, "linestyle": "", "marker": "o", "markersize": 9, "zorder": 5}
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
    if series.band:
        low, high = np.transpose(series.band)
        outline = np.append(x, x[::-1]), np.append(low, high[::-1])
        axes.fill(*outline, color=colour, alpha=0.05 if series.look else 0.16, linewidth=0)
    return axes.plot(x, y, **style)[0]


@_figure.register
def _bars(chart: BarChart) -> Figure:
    height = _BAR_HEIGHT * (len(chart.series) * len(chart.labels) + 1)
    sheet = Sheet(chart.title, _legend(chart), height)
    axes = sheet.rows(chart.labels, Axis(chart.measure, (0, 1), "percent"))
    thickness = 0.8 / len(chart.series)
    handles: list[Artist] = []
    for index, values in enumerate(chart.series.values()):
        rows = np.arange(len(values)) - 0.4 + (index + 0.5) * thickness
        colour = _COLOURS[0] if index else "#b5d5ea"
        handles.append(axes.barh(rows, values, thickness * 0.92, color=colour)[0])
        for row, value in zip(rows, values, strict=True):
            ink = "white" if index else INK
            axes.text(0.012, row, f"{value:.1%}", va="center_baseline", size=8.6, color=ink)
    if chart.guide:
        handles.append(_upright_guide(axes, chart.guide[1]))
    return sheet.finished(handles, chart.measure)


@_figure.register
def _dots(chart: DotChart) -> Figure:
    height = _DOT_HEIGHT * (min(len(chart.series), 4) + 1.2) * (len(chart.labels) + 0.4)
    sheet = Sheet(chart.title, _legend(chart), height)
    axes = sheet.rows(chart.labels, chart.x)
    handles: list[Artist] = []
    for look, dots in enumerate(chart.series.values()):
        rows = np.arange(len(dots)) - 0.35 + (look + 0.5) * 0.7 / len(chart.series)
        mean, low, high = np.array([(d.mean, d.low, d.high) for d in dots], float).T
        colour, marker = _colour(look), _MARKERS[look % len(_MARKERS)]
        axes.hlines(rows, low, high, color=colour, linewidth=1.8, alpha=0.6)
        mean = np.clip(mean, *axes.get_xlim())
        handles += axes.plot(mean, rows, marker, color=colour, markersize=5, clip_on=False)
    if chart.guide:
        handles.append(_upright_guide(axes, chart.guide[1]))
    return sheet.finished(handles, chart.x.label)


@_figure.register
def _forest(chart: ForestChart) -> Figure:
    labels, estimates = zip(*chart.rows(), strict=True)
    legend = ["Site", "Pooled, 95% interval", "Prediction interval"]
    sheet = Sheet(chart.title, legend, _ROW_HEIGHT * (len(labels) + 0.5))
    mean, low, high = np.array([(each.mean, each.low, each.high) for each in estimates], float).T
    start, stop = np.nanmin([mean, low]), np.nanmax([mean, high])
    room = 0.04 * (stop - start) or 0.01
    axes = sheet.rows(labels, Axis(chart.x.label, (start - room, stop + room)))
    n = len(chart.sites)
    axes.hlines(range(n), low[:n], high[:n], color=_colour(0), linewidth=1.5)
    (site,) = axes.plot(mean[:n], range(n), "s", color=_colour(0), markersize=5)
    corners = [low[n], mean[n], high[n], mean[n]], [n, n - 0.35, n, n + 0.35]
    (diamond,) = axes.fill(*corners, color=INK, linewidth=0)
    (bar,) = axes.plot([low[-1], high[-1]], [n + 1, n + 1], color=_colour(1), linewidth=3)
    axes.axhline(n - 0.5, color=MUTED, linewidth=0.6)
    _upright_guide(axes, mean[n])
    return sheet.finished([site, diamond, bar], chart.x.label)


@_figure.register
def _level_panels(chart: LevelChart) -> Figure:
    outcomes = [*next(iter(chart.panels[0].levels.values()))]
    heights = [_ROW_HEIGHT * len(panel.shown) for panel in chart.panels]
    legend = [*outcomes, "Average patient"]
    sheet = Sheet(chart.title, legend, sum(heights) + _PANEL_TICKS * len(heights))
    left = row_labels_width([level for panel in chart.panels for level in panel.shown])
    top = 0.0
    for panel, height in zip(chart.panels, heights, strict=True):
        top += _PANEL_TICKS
        sheet.write(shortened(panel.title, 56), 0.02, top - 0.06, weight="bold", size=9)
        axes = sheet.rows(panel.shown, chart.x, left, top, height)
        top += height
        is_last = panel is chart.panels[-1]
        axes.tick_params(bottom=is_last, labelbottom=is_last)
        handles: list[Artist] = []
        for look, outcome in enumerate(outcomes):
            ratios = [_place(chart.x, panel.levels[level][outcome]) for level in panel.shown]
            rows = np.arange(len(ratios)) - 0.3 + (look + 0.5) * 0.6 / len(outcomes)
            style: dict[str, Any] = {"color": _colour(look), "markersize": 5, "clip_on": False}
            marker = _MARKERS[look % len(_MARKERS)]
            handles += axes.plot(np.clip(ratios, *axes.get_xlim()), rows, marker, **style)
        handles.append(_upright_guide(axes, 0))
    return sheet.finished(handles, chart.x.label)


def _legend(chart: BarChart | DotChart) -> list[str]:
    return [*chart.series, *(chart.guide[:1] if chart.guide else ())]


def _upright_guide(axes: Axes, x: float) -> Artist:
    return axes.axvline(x, color=INK, linestyle=_GUIDE_DASHES[3], linewidth=1)


@_figure.register
def _panels(chart: PanelChart) -> Figure:
    pitch = _PANEL_TITLE + _PANEL_HEIGHT + _PANEL_TICKS
    width = (WIDTH - LEFT - RIGHT - _PANEL_GAP) / 2
    legend = [*chart.panels[0].curves]
    if has_gaps := any(panel.not_recorded for panel in chart.panels):
        legend.append("Not recorded")
    sheet = Sheet(chart.title, legend, pitch * math.ceil(len(chart.panels) / 2) - _PANEL_TICKS)
    for index, panel in enumerate(chart.panels):
        row, column = divmod(index, 2)
        left, top = LEFT + column * (width + _PANEL_GAP), row * pitch + _PANEL_TITLE
        sheet.write(shortened(panel.title, 25), left, top - 0.07, weight="bold", size=9)
        axes = sheet.plot(left, top, width, _PANEL_HEIGHT)
        scale(axes, "y", chart.y, 4)
        axes.tick_params(labelleft=not column, labelsize=8.8)
        handles = _panel(axes, panel, chart.y)
    if has_gaps:
        handles.append(Line2D([], [], color=MUTED, linestyle="", **_GAP_MARKER))
    return sheet.finished(handles, "The feature's value", chart.y.label)


def _place(axis: Axis, value: float) -> float:
    return math.log(value) if axis.scale == "ratio" else value


def _panel(axes: Axes, panel: Panel, axis: Axis) -> list[Artist]:
    """The point for a missing value stands to the right of the curves."""
    values = [value for value, _ in next(iter(panel.curves.values()))]
    start, span = values[0], values[-1] - values[0] or 1
    scale(axes, "x", Axis("", (start - 0.02 * span, start + 1.02 * span)), 4)
    handles = []
    for look, (outcome, points) in enumerate(panel.curves.items()):
        handles.append(
            _plot(axes, Series(outcome, [(x, _place(axis, y)) for x, y in points], look=look))
        )
        if outcome in panel.not_recorded:
            height = _place(axis, panel.not_recorded[outcome])
            axes.plot(start + 1.11 * span, height, color=_colour(look), **_GAP_MARKER)
    axes.set_xlim(right=start + (1.17 if panel.not_recorded else 1.02) * span)
    axes.axhline(0, color=MUTED, linewidth=0.7)
    axes.grid(axis="y")
    return handles
