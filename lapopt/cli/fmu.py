"""`lapopt fmu`: export a model as an FMU, and check one for import."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from lapopt.cli.common import Json, Overwrite, emit, note
from lapopt.cli.groups import grouped
from lapopt.cli.problem_options import ProblemOptions, TrackName

_MOST_NAMES = 12
# The FMU drives any circuit. This one only gives its track parameters their start values.
_ANY_TRACK = "club"


def export(
    out: Annotated[Path, typer.Option("--out", metavar="CAR.fmu", help="The file to write.")],
    given: ProblemOptions,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a model with its track joint as an FMI 3.0 Model Exchange FMU."""
    from lapopt.fmi.export.writer import export_fmu

    if given.problem_file is None:
        given = replace(given, track=given.track or _ANY_TRACK)
    problem = given.problem()
    result = export_fmu(problem.vehicle.build(problem.model), problem.track, out, overwrite)
    emit(result if as_json else _brief(result), as_json)


def check(
    file: Annotated[Path, typer.Argument(metavar="CAR.fmu", help="An FMU, or its mapping file.")],
    track: TrackName = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="CAR.toml", help="Where to write the draft.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Inspect an FMU, test its derivatives and draft its mapping. This runs its native code."""
    from lapopt.fmi.check import check_fmu

    result = check_fmu(file, track, out, overwrite)
    emit(result if as_json else _brief(result), as_json)
    if "mapping" in result and not as_json:
        print(f"\nThe drafted mapping is in {out}" if out else f"\n{result['mapping']}")
    if "error" in result:
        note(f"error: {result['error']}")
        raise typer.Exit(2)


def _brief(result: dict[str, Any]) -> dict[str, Any]:
    def listed(names: list[str]) -> str:
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        return (", ".join(names[:_MOST_NAMES]) or "none") + more

    shown = {key: x for key, x in result.items() if key not in ("mapping", "error")}
    return {key: listed(x) if isinstance(x, list) else x for key, x in shown.items()}


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Export a model as an FMU, or check one.", no_args_is_help=True)
    group.command()(grouped(export))
    group.command()(check)
    app.add_typer(group, name="fmu")
