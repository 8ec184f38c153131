"""The road: splines, surface, joint, fitting and readers."""
