from typing import Any

from django.core.management import CommandError, CommandParser

from ivfclinic import health
from ivfclinic.plumbing.commands import ClinicCommand


class Command(ClinicCommand):
    help = "Print what /health/ says, and fail if a part is not working."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--only", choices=health.PARTS, help="Fail for this part alone.")

    def handle(self, *args: Any, only: str | None, **options: Any) -> None:
        report = health.report()
        self.print_json(report.to_json())
        if failing := [part for part, works in report.working.items() if not works and only in (None, part)]:
            raise CommandError(f"Not working: {', '.join(failing)}.")
