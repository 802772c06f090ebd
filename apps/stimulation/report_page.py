"""The report on mature eggs, arranged for its page."""

from apps.learning.charts import against_actual
from apps.learning.registry import ReportPage
from ivf.stimulation.learner import StimulationReport


def arrange(report: StimulationReport) -> dict[str, object]:
    title = "Predicted against actual mature eggs"
    return {
        "models": [*report.candidates, *(each for each in report.rivals if each.method != report.chosen)],
        "scatter": against_actual(title, "Predicted", "Actual", "A sample of retrievals", report.details.points),
    }


REPORT_PAGE = ReportPage("stimulation/_report.html", arrange)
