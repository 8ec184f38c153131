"""The HTML report, and the same figures for Matplotlib."""

from lapopt.output.report.charts import Bars, Chart, Contours, Section, Series, Table

__all__ = ["Bars", "Chart", "Contours", "Section", "Series", "Table"]
