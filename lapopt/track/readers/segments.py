"""A TOML list of straights and arcs."""

from lapopt.track.readers import Request
from lapopt.track.survey import Survey

NAME = "TOML"
GENERAL = True
OPTIONS = ("closed",)


def recognises(request: Request) -> bool:
    return request.suffix == ".toml"


def read(request: Request) -> Survey:
    from lapopt.schema import read_toml, validate
    from lapopt.track.layout import Layout

    layout = validate(Layout, read_toml(request.path), request.path)
    if request.closed is not None:
        layout = layout.model_copy(update={"closed": request.closed})
    return layout.survey()
