from .checks.dispatch import crosscheck
from .checks.results import CrossCheck
from .figures.drawing import Drawing, draw
from .pages.analyses import evaluation_report, network_report
from .pages.rendering import Report
from .pages.showcase import main_report

__all__ = [
    "CrossCheck",
    "Drawing",
    "Report",
    "crosscheck",
    "draw",
    "evaluation_report",
    "main_report",
    "network_report",
]
