"""Self-contained HTML pages, in which users' text stays text."""

import base64
import io
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure


def data_uri(figure: Figure) -> str:
    """Return the figure as a PNG that can stand in an ``<img src>``."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def render_page(package: str, template: str, **context: Any) -> str:
    """Fill a Jinja template that lies in ``package`` and extends ``page.html``."""
    loader = ChoiceLoader([PackageLoader(package, "."), PackageLoader("tensorsub.output", ".")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["data_uri"] = data_uri
    return environment.get_template(template).render(context)
