"""The report: one HTML file that needs no network and no script."""

import base64
import re
from functools import cache

import jinja2
from markupsafe import Markup

from featpick.services.report import figures
from featpick.services.report.answer import answer_of
from featpick.services.report.sections import sections_of
from featpick.services.report.sections.opening import cohort_line, scope_line, scoreboard
from featpick.services.report.wording import printable
from featpick.services.results.background import Background
from featpick.services.results.document import Results

_LONGEST_UNBROKEN_WORD = 16


def render_report(results: Results, background: Background | None = None) -> str:
    if not results.methods:  # earlier results; the methods' own classes are slow to import
        from featpick.services.evaluation.summary.methods import described_methods

        results = results.model_copy(update={"methods": described_methods(results.spec)})
    background = background or Background()
    labels = results.captions | background.labels
    return template("report.html").render(
        title=results.spec.name or f"Predicting {results.spec.target}",
        cohort=cohort_line(results),
        answer=answer_of(results),
        scoreboard=scoreboard(results),
        labels=labels,
        sections=sections_of(results, labels, background.prior_runs),
        scope=scope_line(results),
        version=results.provenance.software.get("featpick", ""),
    )


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "draw": figures.draw,
        "inline": _inline,
        "data_url": _data_url,
        "file_name": _file_name,
    }
    environment.tests["hard_to_wrap"] = _is_hard_to_wrap
    return environment.get_template(name)


def _inline(svg: str) -> Markup:
    """An SVG document as an element, without the group ids that every figure would repeat."""
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


def _data_url(text: str, media_type: str) -> Markup:
    """Excel takes a CSV for UTF-8 only if it starts with a byte order mark."""
    data = text.encode("utf-8-sig" if media_type == "text/csv" else "utf-8")
    return Markup(f"data:{media_type};base64,{base64.b64encode(data).decode()}")


def _is_hard_to_wrap(text: str) -> bool:
    """Whether it has a word so long that a table must be allowed to break it."""
    return any(len(word) > _LONGEST_UNBROKEN_WORD for word in text.split())


def _file_name(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))[:60]
