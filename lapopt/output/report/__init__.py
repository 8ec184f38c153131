"""The HTML report, and the same figures for Matplotlib."""

from lapopt.output.report.charts import Bars, Chart, Contours, Section, Series, Table
from lapopt.output.report.page import write_report
from lapopt.output.report.views import figures

__all__ = ["Bars", "Chart", "Contours", "Section", "Series", "Table", "figures", "write_report"]
