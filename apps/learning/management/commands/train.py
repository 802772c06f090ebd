from typing import Any

from django.core.management import CommandParser

from apps.learning.registry import QUESTIONS
from apps.learning.serving import activate, objection
from apps.learning.training import CannotTrain, train
from ivf.validation.report import Entry, Report, Verdict
from ivfclinic.plumbing.commands import ClinicCommand

VERDICTS = {Verdict.PASSED: "passed", Verdict.FAILED: "failed", Verdict.TOO_FEW: "too few to tell"}


class Command(ClinicCommand):
    help = "Train a question on the clinic's records, and print the validation report."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("question", choices=QUESTIONS)
        parser.add_argument("--activate", action="store_true", help="Activate the model if it passes the checks.")
        parser.add_argument(
            "--repeats",
            type=int,
            choices=range(5, 101, 5),
            metavar="N",
            help="For transfer and motion: repeat the comparison of methods N times.",
        )
        parser.add_argument("--json", action="store_true", help="Print the whole report as JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        question = QUESTIONS[options["question"]]
        version, activated = None, False
        try:
            version = train(question, self.progress, by=None, repeats=options["repeats"])
        except CannotTrain as refusal:
            rows_used, left_out, reason = refusal.rows, refusal.left_out, str(refusal)
        else:
            against = objection(version)
            if activated := options["activate"] and not against:
                activate(question, version, by=None)
            standing = (
                f"cannot be activated. {against}" if against else "is active." if activated else "may be activated."
            )
            rows_used, left_out = version.rows_used, version.left_out
            reason = f"{version.name} {standing} {version.summary.verdict}"

        if options["json"]:
            self.print_json(
                {
                    "question": question.name,
                    "version": version.pk if version else None,
                    "rows_used": rows_used,
                    "left_out": left_out,
                    **(version.report if version else {"candidates": []}),
                    "activated": activated,
                    "reason": reason,
                }
            )
            return
        self.stdout.write(f"{rows_used:,} {question.rows_are} are usable.")
        for why, count in left_out.items():
            self.stdout.write(f"  Left out: {count:,}. {why}")
        if version:
            self.write_candidates(version.summary)
        self.stdout.write(reason)

    def write_candidates(self, report: Report[Entry]) -> None:
        for candidate in report.candidates:
            self.stdout.write(f"{candidate.label}: {_standing(candidate)}")
            if candidate.method == report.chosen:
                for check in candidate.checks:
                    self.stdout.write(f"  {VERDICTS[check.verdict]}: {check.text}")


def _standing(candidate: Entry) -> str:
    if not candidate.may_serve:
        return "for comparison only"
    if candidate.passed:
        return "passed, where there were enough cases to tell" if candidate.had_too_few else "passed"
    return "failed" if any(check.verdict is Verdict.FAILED for check in candidate.checks) else "too few to tell"
