"""Load a track by name or from files."""

from dataclasses import replace
from pathlib import Path

from lapopt.errors import InputError
from lapopt.files import PathLike, bundled
from lapopt.track.fit import Anchor, fit_survey
from lapopt.track.readers import Request, find_reader
from lapopt.track.storage import read_track
from lapopt.track.track import Track


def load_track(
    source: PathLike | Track,
    *more_files: PathLike,
    width: float | None = None,
    closed: bool | None = None,
    anchor: Anchor = "minimum-curvature",
) -> Track:
    """A bundled track, a fitted one, or the fit of raw files. Raises InputError."""
    if isinstance(source, Track):
        return source
    path = bundled("tracks").get(str(source), Path(source))
    try:
        if path.suffix == ".npz":
            return read_track(path)
        request = Request((path, *map(Path, more_files)), width, closed)
        track = fit_survey(find_reader(request).read(request), path.stem, anchor)
    except InputError as error:
        raise InputError(error.cause, error.file or path, error.place) from error
    return replace(track, source=path.name)
