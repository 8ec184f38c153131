"""Run folders, exports, plots and reports."""
