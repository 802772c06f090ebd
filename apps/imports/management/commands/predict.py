from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from django.core.management import CommandParser

from apps.clinic.models import Policy
from apps.imports.management.options import add_file_arguments, mapping_given
from apps.imports.mapping.sheet import not_read, read_sheet
from apps.imports.predicting import Answered, predict
from apps.imports.predicting_visits import predict_from_visits
from apps.learning.registry import QUESTIONS, Answerer, Question
from apps.learning.results import by_key, plain_number
from ivf.errors import Refused
from ivfclinic.plumbing.collector import collector_paused
from ivfclinic.plumbing.commands import ClinicCommand

LINES_AT_ONCE = 500


class Answerers(Mapping[str, tuple[Question, Answerer]]):
    """Looking one up imports fewer questions than listing them does."""

    def __getitem__(self, name: str) -> tuple[Question, Answerer]:
        for question in QUESTIONS.lowest_first():
            if name in question.answerers:
                return question, question.answerers[name]
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (name for question in QUESTIONS.values() for name in question.answerers)

    def __len__(self) -> int:
        return sum(len(question.answerers) for question in QUESTIONS.values())


class Command(ClinicCommand):
    help = "Answer a question for each cycle of a history or visits file, as a JSON object a line. Nothing is stored."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("question", choices=Answerers(), metavar="question", help="One of: %(choices)s.")
        add_file_arguments(parser)

    @collector_paused()
    def handle(self, *args: Any, question: str, file: Path, **options: Any) -> None:
        asked, answerer = Answerers()[question]
        mapping = mapping_given(options)
        with file.open("rb") as opened:
            sheet = read_sheet(
                opened, Policy.current().catalogue, mapping.for_visits() if answerer.reads_visits else mapping
            )
        for problem in not_read(sheet):
            self.stderr.write(f"{problem.column or 'The file'}: {problem.reason}")
        answers = (predict_from_visits if answerer.reads_visits else predict)(asked, answerer, sheet)
        encoder = msgspec.json.Encoder(enc_hook=plain_number)  # several times as quick as `print_json` over a curve
        while some := [_as_printed(each) for each in islice(answers, LINES_AT_ONCE)]:
            self.stdout.write(encoder.encode_lines(some).decode())


def _as_printed(answered: Answered) -> dict[str, object]:
    cycle_id, answer, alerts, about_the_file = answered
    given = {"declined": str(answer)} if isinstance(answer, Refused) else by_key(answer, about_the_file)
    return {"cycle_id": cycle_id, **given, "alerts": [alert.code for alert in alerts]}
