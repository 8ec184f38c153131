"""A centre line with widths, and perhaps height and banking."""

from lapopt.track.readers import Request
from lapopt.track.survey import Survey, survey_centreline

X, Y, Z = ("x_m", "x"), ("y_m", "y"), ("z_m", "z")
RIGHT, LEFT = ("w_tr_right_m", "right"), ("w_tr_left_m", "left")
BANK = ("banking_rad",)


def recognises(request: Request) -> bool:
    return request.has_column(*X) and not request.has_column("phi_rad")


def read(request: Request) -> Survey:
    table = request.table
    z, bank = (table.column(*names) if table.has(*names) else None for names in (Z, BANK))
    x, y, right, left = (table.column(*names) for names in (X, Y, RIGHT, LEFT))
    return survey_centreline(x, y, right, left, z, bank, request.closed)
