"""Load a track by name or from files."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lapopt.errors import InputError, blaming, suggest
from lapopt.files import PathLike, bundled
from lapopt.track.cache import cached
from lapopt.track.catalogue import catalogue
from lapopt.track.edit import edited, timed_between
from lapopt.track.fit import fit_survey
from lapopt.track.plane import norm
from lapopt.track.readers import EDITS, Request, find_reader
from lapopt.track.readers.points import is_cloud, read_points
from lapopt.track.storage import read_track
from lapopt.track.track import Track


def load_track(source: PathLike | Track, /, *more_files: PathLike, **options: Any) -> Track:
    """A bundled track, a circuit of the catalogue, a fitted track, or the fit of raw files.

    `more_files` holds the second edge, a point cloud for the heights, or both. The options:

    - `width`: metres, for a file that has only a line.
    - `closed`: whether it is a circuit. It is detected unless given.
    - `columns`: the names of a table's columns, if it has no header.
    - `heights`: False for a flat road; True to use the heights of a position log.
    - `lap`: the lap of a position log. The default is the fastest whole one.
    - `strays`: "avoid", the default, or "ignore", for cones that stand in a cone map's lane.
    - `anchor`: "minimum-curvature", the default, or "centre".
    - `direction`: "clockwise" or "anticlockwise". An occupancy map needs it.
    - `reverse`: True to drive the other way.
    - `start`: the start line's new place, as a distance or as (x, y).
    - `section`: (from, to) in metres, counted after `reverse` and `start`.
    - `grip`: patches or files of local grip, laid on the finished track; see `with_grip`.

    Raises InputError, naming the file, the place and the cause.
    """
    grip, options = options.pop("grip", None), _validated(options)
    if isinstance(source, Track):
        track = _edited(_as_fitted(source, more_files, options), options)
    else:
        with blaming(source):
            track = _edited(_from_name_or_files(source, more_files, options), options)
    if grip is None:
        return track
    from lapopt.track.grip import with_grip

    return with_grip(track, grip)


def _edited(track: Track, options: Mapping[str, Any]) -> Track:
    return edited(track, **{name: options[name] for name in EDITS if name in options})


def _validated(options: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if not given:
        return {}
    from lapopt.schema import validate
    from lapopt.track.options import TrackOptions

    return validate(TrackOptions, given, "track options").model_dump(exclude_none=True)


def _from_name_or_files(
    source: PathLike, more: tuple[PathLike, ...], options: dict[str, Any]
) -> Track:
    path, name, more_paths = Path(source), str(source).lower(), tuple(map(Path, more))
    if path.is_file() or path.suffix or len(path.parts) != 1:
        return _from_files((path, *more_paths), options)
    if name in bundled("tracks"):
        track = _from_files((bundled("tracks")[name], *more_paths), options)
        return replace(track, source="bundled with lapopt")
    if name not in catalogue():
        names = [*bundled("tracks"), *catalogue()]
        raise InputError(f"there is no such file or track. {suggest(name, names)}")
    circuit = catalogue()[name]
    nominal = {"width": circuit.width} if circuit.width and "width" not in options else {}
    known = {"direction": circuit.direction} if circuit.direction else {}
    track = _edited(_from_files((*circuit.fetch(), *more_paths), nominal | known | options), known)
    notes = [f"the width of {circuit.width:g} m is nominal, not measured"] if nominal else []
    return replace(track, name=name, source=circuit.credit, notes=(*notes, *track.notes))


def _from_files(paths: tuple[Path, ...], options: dict[str, Any]) -> Track:
    for path in paths:
        if not path.is_file():
            raise InputError("this is a folder" if path.is_dir() else "there is no such file", path)
    clouds = [path for index, path in enumerate(paths) if is_cloud(path, first=index == 0)]
    plan = tuple(path for path in paths if path not in clouds)
    if not plan or len(clouds) > 1:
        raise InputError("give one point cloud, and with it a file that has the road's edges")
    if plan[0].suffix.lower() == ".npz":
        track = _as_fitted(read_track(plan[0]), plan[1:], options)
    else:
        track = _fitted(Request(plan, options))
    return _draped(track, clouds[0]) if clouds else track


def _as_fitted(track: Track, more_files: tuple[PathLike, ...], options: dict[str, Any]) -> Track:
    unused = [*map(str, more_files), *sorted(options.keys() - {*EDITS})]
    if unused:
        raise InputError(f"the track is already fitted, so '{unused[0]}' cannot apply")
    return track


def _fitted(request: Request) -> Track:
    reader = find_reader(request)
    if hasattr(reader, "slow_inputs"):
        settings = {name: value for name, value in request.options.items() if name not in EDITS}
        track = cached(reader.slow_inputs(request), settings, lambda: _fit(request, reader))
    else:
        track = _fit(request, reader)
    # A file's name need not be valid text, and no plot or page can show one that is not.
    files = [path.name.encode(errors="replace").decode() for path in request.paths]
    name = re.sub("[ _-](left|right)", "", Path(files[0]).stem, flags=re.IGNORECASE)
    return replace(track, name=name, source=", ".join(files))


def _fit(request: Request, reader: Any) -> Track:
    survey = reader.read(request)
    if request.options.get("heights") is False:
        survey = replace(survey, relief=None)
    if (
        not survey.closed
        and request.closed is None
        and len(survey.gates) < 2
        and request.suffix != ".toml"
    ):
        gap = norm(survey.middle[-1] - survey.middle[0])
        hint = " (see the option closed)" * ("closed" in getattr(reader, "OPTIONS", ()))
        note = f"the ends are {gap:.1f} m apart, so this is an open course{hint}"
        survey = replace(survey, notes=(*survey.notes, note))
    track = fit_survey(survey, anchor=request.options.get("anchor", "minimum-curvature"))
    return timed_between(track, survey.gates)


def _draped(track: Track, cloud: Path) -> Track:
    from lapopt.track.cloud import with_cloud_heights

    with blaming(cloud):
        draped = cached(
            [cloud],
            (track.fingerprint, track.geo),
            lambda: with_cloud_heights(track, read_points(cloud, track.geo)),
        )
    notes, source = (*track.notes, draped.notes[-1]), f"{track.source}, {cloud.name}"
    return replace(draped, name=track.name, geo=track.geo, notes=notes, source=source)
