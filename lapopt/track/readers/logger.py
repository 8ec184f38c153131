"""A data logger's table of latitude and longitude, such as RaceChrono's."""

import numpy as np

from lapopt.errors import InputError
from lapopt.track.readers import Request
from lapopt.track.readers.centreline import LATITUDE, LONGITUDE, Z, has_widths
from lapopt.track.readers.lines import survey_log
from lapopt.track.survey import Survey

NAME = "CSV"
GENERAL = True
OPTIONS = ("width", "closed", "lap", "columns")
TIME, LAP = ("timestamp", "elapsed_time", "time", "time_s", "t_s"), ("lap_number", "lap")


def recognises(request: Request) -> bool:
    return request.has_column(*LATITUDE) and not has_widths(request)


def read(request: Request) -> Survey:
    # Before its first fix, a receiver leaves the position blank or zero.
    table = request.table.where(
        np.array([bool(cell.strip("0.,")) for cell in request.table.text(*LATITUDE)])
    )
    if len(table) < 2:
        raise InputError("the log has no positions")
    z = table.column(*Z) if request.options.get("heights") else np.zeros(len(table))
    rows = np.column_stack([table.column(*LONGITUDE), table.column(*LATITUDE), z])
    try:
        time = table.column(*TIME)
    except InputError:  # Without plain seconds, the number of rows times a lap.
        time = None
    laps = None
    if table.has(*LAP):
        laps = np.array([_lap_number(cell) for cell in table.text(*LAP)])
    return survey_log(rows, time, laps, request)


def _lap_number(cell: str) -> float:
    """Before the first lap, a logger leaves the number blank."""
    try:
        return float(int(float(cell.replace(",", "."))))
    except (ValueError, OverflowError):
        return -1.0
