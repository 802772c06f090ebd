"""The dose's report, arranged for its page."""

from apps.clinic.models import Policy
from apps.learning.charts import against_actual, bars
from apps.learning.registry import ReportPage
from ivf.dose.report import AT_TRIGGER, BEFORE, DoseReport, YieldDetails
from ivf.dose.table import dose_fields


def arrange(report: DoseReport) -> dict[str, object]:
    labels = {field.name: field.label for field in dose_fields(Policy.current().catalogue)}
    before = {
        **_stage("Before stimulation", report.before, labels),
        "served": report.chosen,
        "models": [
            *(each for each in report.candidates if each.stage == BEFORE),
            *(each for each in report.rivals if each.method != report.chosen),
        ],
    }
    at_trigger = {
        **_stage("At trigger", report.at_trigger, labels),
        "served": report.at_trigger.served if report.at_trigger else "",
        "models": [each for each in report.candidates if each.stage == AT_TRIGGER],
    }
    return {"stages": [before, at_trigger]}


def _stage(title: str, details: YieldDetails | None, labels: dict[str, str]) -> dict[str, object]:
    if details is None:
        return {"title": title}
    names = [labels.get(each.name, each.name) for each in details.impacts]
    return {
        "title": title,
        "subgroups": details.subgroups,
        "impacts": [{**vars(each), "label": name} for name, each in zip(names, details.impacts, strict=True)],
        "impact_chart": bars(
            f"{title}: each input's NMIV and correlation",
            "From −1 to 1",
            names,
            ("NMIV", [round(each.nmiv, 2) for each in details.impacts]),
            ("Pearson's r", [round(each.r, 2) for each in details.impacts]),
        ),
        "scatter": against_actual(
            f"{title}: predicted against actual yields",
            "Predicted oocytes",
            "Actual oocytes",
            "A sample of cycles",
            details.points,
        ),
    }


REPORT_PAGE = ReportPage("dosing/_report.html", arrange)
