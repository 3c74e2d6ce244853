"""An account as one HTML page that needs nothing else."""

import io
import warnings
from collections.abc import Mapping

import matplotlib
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from matplotlib.figure import Figure

from sidebandit.report.account import Account, Chart
from sidebandit.words import printable

# A figure that is shrunk to a phone's width cannot be read, so each is drawn twice.
_SIZES = {"wide": (7.2, 3.9), "narrow": (3.7, 3.7)}
_STYLE = {"svg.fonttype": "none", "font.size": 10.0, "text.usetex": False, "svg.image_inline": True}


def page(account: Account, origin: Mapping[str, object]) -> str:
    """`origin` says how to make it again: the command, the seed and the version."""
    environment = Environment(loader=PackageLoader("sidebandit.report", "."), autoescape=True, trim_blocks=True)
    environment.filters |= {"svg": _svg, "text": lambda value: printable(str(value))}
    return environment.get_template("page.html").render(account=account, origin=origin, sizes=_SIZES)


def _svg(chart: Chart, size: str) -> Markup:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        sheet = Figure(figsize=_SIZES[size], layout="constrained")
        chart.draw(sheet.subplots())
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        sheet.savefig(text := io.StringIO(), format="svg", metadata=blank, bbox_inches="tight")
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
