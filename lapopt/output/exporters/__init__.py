"""One module for each format. Its name is the format's, and it is found by being in this folder:

    STEP = 1.0  # The usual spacing in metres.

    def write(path: Path, points: Waypoints) -> None:
        np.savetxt(path, np.column_stack([points.position[:, :2], points.v]), delimiter=",")

`lapopt.output.waypoints.Waypoints` holds the line and its speeds, and the lap that they came from.
`path` is a temporary file, which takes the user's name if `write` returns; raise InputError if
the lap does not suit the format. A file that ends in the module's name needs no `--format`.
Modules that begin with `_` are no formats: `_shared` has headers, XML and geographic rows.
"""
