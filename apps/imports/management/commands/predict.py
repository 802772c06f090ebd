from pathlib import Path
from typing import Any

import msgspec
from django.core.management import CommandParser

from apps.clinic.models import Policy
from apps.imports.management.options import add_file_arguments, mapping_given
from apps.imports.mapping.sheet import not_read, read_sheet
from apps.imports.predicting import answerers, predict
from apps.imports.predicting_visits import predict_from_visits
from apps.learning.results import plain_number
from ivfclinic.plumbing.collector import collector_paused
from ivfclinic.plumbing.commands import ClinicCommand


class Command(ClinicCommand):
    help = "Answer a question for each cycle of a history or visits file, as a JSON object a line. Nothing is stored."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("question", choices=answerers())
        add_file_arguments(parser)

    @collector_paused()
    def handle(self, *args: Any, question: str, file: Path, **options: Any) -> None:
        asked, answerer = answerers()[question]
        mapping = mapping_given(options)
        with file.open("rb") as opened:
            sheet = read_sheet(
                opened, Policy.current().catalogue, mapping.for_visits() if answerer.reads_visits else mapping
            )
        for problem in not_read(sheet):
            self.stderr.write(f"{problem.column or 'The file'}: {problem.reason}")
        answers = predict_from_visits(asked, answerer, sheet) if answerer.reads_visits else predict(question, sheet)
        encoder = msgspec.json.Encoder(enc_hook=plain_number)  # several times as quick as `print_json` over a curve
        for answer in answers:
            self.stdout.write(encoder.encode(answer).decode())
