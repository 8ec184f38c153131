"""`lapopt track`: list, fetch, inspect and fit tracks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lapopt.cli.common import Json, Overwrite, emit, note
from lapopt.errors import InputError
from lapopt.files import bundled, refuse_existing

if TYPE_CHECKING:
    from lapopt.track.track import Track


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="TRACK",
        help="A name or a file; then the second edge or a point cloud, if there is one.",
    ),
]
Picture = Annotated[Path | None, _option("Draw the fit report here.", metavar="FILE.png")]
Width = Annotated[float | None, _option("For a file that has only a line.", metavar="METRES")]
Closed = Annotated[bool | None, _option("Detected unless given.", "--closed/--open")]
Columns = Annotated[str | None, _option("For a table without a header.", metavar="NAME,...")]
Heights = Annotated[bool | None, _option("Use GPS heights, or none.", "--heights/--no-heights")]
LapNumber = Annotated[int | None, _option("The lap of a log.", "--lap", metavar="N")]
Direction = Annotated[str | None, _option("clockwise or anticlockwise.", metavar="WORD")]
Reverse = Annotated[bool | None, _option("Drive the other way.", "--reverse")]
Start = Annotated[str | None, _option("Move the start line.", metavar="S|X,Y")]
Stretch = Annotated[str | None, _option("Keep only these metres.", "--section", metavar="FROM:TO")]
Strays = Annotated[
    str | None, _option("Cones in the lane. [default: avoid]", metavar="avoid|ignore")
]
_OWN = ("sources", "out", "picture", "overwrite", "as_json")


def list_tracks(as_json: Json = False) -> None:
    """Name the bundled tracks and the real circuits of the catalogue."""
    from lapopt.schema import read_toml
    from lapopt.track.catalogue import catalogue

    own = {name: read_toml(path).get("description", "") for name, path in bundled("tracks").items()}
    real = {
        name: {"source": c.credit, "downloaded": c.downloaded} for name, c in catalogue().items()
    }
    lines = ["Bundled:", *(f"  {name:<15}{text}" for name, text in own.items())]
    lines.append("Catalogue, downloaded on first use (* is already here):")
    lines += [f"{' *'[c.downloaded]} {name:<15}{c.credit}" for name, c in catalogue().items()]
    emit({"bundled": own, "catalogue": real}, as_json, "\n".join(lines))


def get(name: str, as_json: Json = False) -> None:
    """Download a circuit of the catalogue, and show its source and licence."""
    from lapopt.track.catalogue import find_circuit

    if file := bundled("tracks").get(name.lower()):
        result = {"name": file.stem, "source": "bundled with lapopt", "files": [str(file)]}
        emit(result, as_json, f"{file.stem} is bundled, and needs no download:\n{file}")
        return
    circuit = find_circuit(name)
    files = [str(path) for path in circuit.fetch()]
    result = {"name": circuit.name, "source": circuit.credit, "licence": circuit.licence}
    width = [f"The files have no widths; {circuit.width:g} m is assumed."] if circuit.width else []
    text = "\n".join([f"{circuit.name}: {circuit.credit}", *width, *files])
    emit({**result, "nominal_width_m": circuit.width, "files": files}, as_json, text)


def fit(
    context: typer.Context,
    sources: Sources,
    out: Annotated[Path | None, _option("Save the fitted track.", metavar="FILE.npz")] = None,
    picture: Picture = None,
    width: Width = None,
    closed: Closed = None,
    columns: Columns = None,
    heights: Heights = None,
    lap: LapNumber = None,
    direction: Direction = None,
    strays: Strays = None,
    reverse: Reverse = None,
    start: Start = None,
    section: Stretch = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    from lapopt.track.load import load_track

    if out is None and context.info_name == "fit":
        raise InputError("give --out FILE.npz, or use `lapopt track info` to only look")
    if out is not None and out.suffix.lower() != ".npz":
        raise InputError("a fitted track's name must end in .npz", out)
    # Not NAME.png, which is the picture of the ROS map NAME.yaml.
    picture = picture or (out and out.with_suffix(".fit.png"))
    for path in filter(None, (out, picture)):
        refuse_existing(path, overwrite)
    options = {name: value for name, value in context.params.items() if name not in _OWN}
    track = load_track(*sources, **{**options, "reverse": reverse or None})
    if picture:
        from lapopt.output.figure import save_picture
        from lapopt.output.track_plots import plot_track

        save_picture(plot_track(track), picture, overwrite)
    if out:
        track.save(out, overwrite)
    _show(track, as_json, [path for path in (out, picture) if path])


def _show(track: "Track", as_json: bool, written: list[Path]) -> None:
    for remark in track.notes:
        note(f"note: {remark}")
    for path in written:
        note(f"wrote {path}")
    summary = track.summary()
    emit(summary if as_json else {k: v for k, v in summary.items() if k != "notes"}, as_json)


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="List, fetch, inspect and fit tracks.", no_args_is_help=True)
    group.command("list")(list_tracks)
    group.command()(get)
    group.command("info", help="Print a track's size and the errors of its fit.")(fit)
    group.command("fit", help="Fit raw files; save the track, and a picture beside it.")(fit)
    app.add_typer(group, name="track")
