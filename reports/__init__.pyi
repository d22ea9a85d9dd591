from .checks.dispatch import crosscheck
from .checks.results import CrossCheck
from .figures.canvas import Drawing
from .figures.dispatch import draw
from .pages.evaluations import evaluation_report
from .pages.examples.main_report import main_report
from .pages.networks import network_report
from .pages.report import Report
from .pages.studies.study_report import StudyReport, study_report

__all__ = [
    "CrossCheck",
    "Drawing",
    "Report",
    "StudyReport",
    "crosscheck",
    "draw",
    "evaluation_report",
    "main_report",
    "network_report",
    "study_report",
]
