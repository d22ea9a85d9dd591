from .checks.dispatch import crosscheck
from .checks.results import CrossCheck
from .figures.canvas import Drawing
from .figures.drawing import draw
from .pages.evaluations import evaluation_report
from .pages.networks import network_report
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
