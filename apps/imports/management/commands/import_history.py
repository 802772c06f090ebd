from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from django.core.management import CommandParser

from apps.imports.actions import import_history
from apps.imports.checking.reports import Report, row_of
from apps.imports.management.options import add_file_arguments, mapping_given
from apps.imports.models import Import
from apps.jobs.actions import Progress
from ivfclinic.plumbing.commands import ClinicCommand


class Command(ClinicCommand):
    help = "Import a history file: new cycles are added, and those already here are updated."
    importer: Callable[[IO[bytes], Import, Progress], Report] = staticmethod(import_history)

    def add_arguments(self, parser: CommandParser) -> None:
        add_file_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="Report what would happen, and change nothing.")
        parser.add_argument("--json", action="store_true", help="Print the report as JSON.")

    def handle(self, *args: Any, file: Path, dry_run: bool, **options: Any) -> None:
        source = Import(file_name=file.name[:255], dry_run=dry_run, mapping=mapping_given(options).to_json())
        with file.open("rb") as opened:
            report = self.importer(opened, source, self.progress)
        if options["json"]:
            self.print_json(report)
            return
        for caution in report["cautions"]:
            self.stdout.write(f"Look at this first: {caution['reason']}")
        for title, entries in {"Rejected": report["rejected"], "Warning": report["warnings"]}.items():
            for entry in entries:
                self.stdout.write(
                    f"{title}: row {row_of(entry)}, {entry['column'] or 'all columns'}: {entry['reason']}"
                )
        self.stdout.write(
            f"{report['rows']:,} rows: {report['imported']:,} imported, {report['updated']:,} updated, "
            f"{report['unchanged']:,} unchanged, {len(report['rejected']):,} rejected."
            + (" This was a dry run, so nothing was saved." if dry_run else "")
        )
