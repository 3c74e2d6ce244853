"""An account as HTML: one page that needs nothing else, or a part of another page."""

import io
import threading
import warnings
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from sidebandit.report.account import Account, Chart, Section
from sidebandit.words import printable

# A figure that is shrunk to a phone's width cannot be read, so each is drawn twice.
_SIZES = {"wide": (7.2, 3.9), "narrow": (3.7, 3.7)}
_STYLE = {"svg.fonttype": "none", "font.size": 10.0, "text.usetex": False, "svg.image_inline": True}
_DRAWING = threading.Lock()  # Matplotlib's settings are global


def page(account: Account, origin: Mapping[str, object]) -> str:
    """`origin` says how to make it again: the command, the seed and the version."""
    return _TEMPLATES.get_template("page.html").render(account=account, origin=origin)


def fragment(account: Account) -> Markup:
    """The answer, the sections and the assumptions, without the title. It is slow only if there are charts."""
    sections = [*account.sections, Section("What this assumes", account.assumptions)]
    return _part("told", account._replace(sections=sections))


def figure(chart: Chart, label: str, is_small: bool = False) -> Markup:
    """A chart with its caption. `label` names it to a screen reader. A small one is the same on any screen."""
    return _part("figure", chart, label, ["narrow"] if is_small else _SIZES)


def _part(name: str, *arguments: object) -> Markup:
    return Markup(getattr(_TEMPLATES.get_template("parts.html").module, name)(*arguments))


def _svg(chart: Chart, size: str) -> Markup:
    import matplotlib
    from matplotlib.figure import Figure

    with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        sheet = Figure(figsize=_SIZES[size], layout="constrained")
        chart.draw(sheet.subplots())
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        text = io.StringIO()
        sheet.savefig(text, format="svg", metadata=blank, bbox_inches="tight")
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


_TEMPLATES = Environment(loader=PackageLoader("sidebandit.report", "."), autoescape=True, trim_blocks=True)
_TEMPLATES.filters |= {"svg": _svg, "text": lambda value: printable(str(value))}
_TEMPLATES.globals["all_sizes"] = _SIZES
