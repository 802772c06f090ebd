import json
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from apps.clinic.models import Policy
from apps.imports.asking.proposing import propose
from apps.imports.management.options import add_file_arguments, mapping_given
from apps.imports.mapping.sheet import open_sheet
from ivfclinic.plumbing.commands import ClinicCommand


class Command(ClinicCommand):
    help = "Print a mapping that is proposed from a file's column names and values. Check it before you use it."

    def add_arguments(self, parser: CommandParser) -> None:
        add_file_arguments(parser)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        policy = Policy.current()
        with file.open("rb") as opened:
            mapping = propose(open_sheet(opened, policy.catalogue, mapping_given(options)), policy)
        self.stdout.write(json.dumps(mapping.to_json(), indent=2, ensure_ascii=False))
