"""One module for each format, named after it, and found without being listed.

It has `STEP`, the usual spacing in metres, and `write(path, points: Waypoints)`.
"""
