"""`lapopt tyre` and `lapopt envelope`: look at what a tyre or a car can do."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from lapopt.cli.common import Json, Overwrite, emit
from lapopt.cli.problem_options import Changes, parse_changes

Picture = Annotated[Path | None, typer.Option("--out", metavar="FILE.png", help="Draw it here.")]
Loads = Annotated[
    list[float] | None,
    typer.Option("--load", metavar="NEWTONS", help="A vertical load; give it once for each curve."),
]


def tyre(
    source: Annotated[str, typer.Argument(metavar="FILE.tir|V", help="A tyre file or a car.")],
    axle: Annotated[str, typer.Option(help="Of a car: front or rear.")] = "front",
    loads: Loads = None,
    camber: Annotated[float, typer.Option(metavar="DEGREES", help="Negative leans inwards.")] = 0.0,
    out: Picture = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Show a tyre's friction, peak slips, stiffnesses and curves."""
    from lapopt.garage import load_tyre

    rig = load_tyre(source, axle, loads, math.radians(camber))
    if out:
        from lapopt.output.figure import save_picture
        from lapopt.output.vehicle_plots import plot_tyre

        save_picture(plot_tyre(rig), out, overwrite)
    summary = rig.summary()
    rows = {name: [figures[name] for figures in summary["loads"]] for name in summary["loads"][0]}
    emit(summary, as_json, _table(rows))


def envelope(
    vehicle: Annotated[str, typer.Argument(metavar="V", help="A bundled car or a vehicle file.")],
    changes: Changes = None,
    out: Picture = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Show a car's acceleration limits over speed, and its envelope."""
    from lapopt.garage import load_vehicle
    from lapopt.vehicle.envelope import Envelope

    values = {key.lower().removeprefix("vehicle."): x for key, x in parse_changes(changes).items()}
    result = Envelope.of(load_vehicle(vehicle).changed(values))
    if out:
        from lapopt.output.figure import save_picture
        from lapopt.output.vehicle_plots import plot_envelope

        save_picture(plot_envelope(result), out, overwrite)
    summary = result.summary()
    emit(summary, as_json, _table({k: x for k, x in summary.items() if isinstance(x, list)}))


def _table(rows: Mapping[str, Iterable[Any]]) -> str:
    width = max(map(len, rows))
    return "\n".join(
        name.ljust(width) + "".join(f"{x:9.{0 if abs(x) >= 1e3 else 3}f}" for x in values)
        for name, values in rows.items()
    )


def register(app: typer.Typer) -> None:
    app.command()(tyre)
    app.command()(envelope)
