"""A study's report: one HTML file that needs no other, and runs no script."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files
from io import BytesIO
from string import Template

from matplotlib import rc_context
from matplotlib.figure import Figure

from stream_al.offline.studies.findings import Findings


def render(title: str, findings: Findings, figures: Mapping[str, Figure]) -> str:
    return Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(title),
        conclusion=escape(findings.conclusion),
        setup=escape(findings.setup),
        header=_each("th", findings.header),
        rows="\n".join(f"<tr>{_each('td', row)}</tr>" for row in findings.rows),
        legend=_each("li", findings.legend),
        figures="\n".join(_figure(escape(caption), figure) for caption, figure in figures.items()),
    )


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _figure(caption: str, figure: Figure) -> str:
    picture = BytesIO()
    # With a fixed salt and no date, the same study gives the same bytes.
    with rc_context({"svg.hashsalt": "stream-al"}):
        figure.savefig(picture, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{b64encode(picture.getvalue()).decode()}"
    return f'<figure><figcaption>{caption}</figcaption><img alt="{caption}" src="{source}"></figure>'
