"""The worker process in which an FMU's native code runs. It imports NumPy and fmpy only."""
