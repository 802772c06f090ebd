"""The options by which a command is told how to read its file."""

from collections import abc
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from apps.imports.files.encodings import require_encoding
from apps.imports.mapping.document import MOST_BYTES, Mapping, read_mapping


def add_file_arguments(parser: CommandParser) -> None:
    parser.add_argument("file", type=Path, help="CSV, TSV, XLSX, XLS or ODS.")
    parser.add_argument("--mapping", type=Path, help="A JSON file that says how the columns are read.")
    parser.add_argument("--encoding", help="Of text that is not Unicode, such as cp1252, cp1250 or gbk.")


def mapping_given(options: abc.Mapping[str, Any]) -> Mapping:
    mapping = Mapping()
    if options["mapping"]:
        with options["mapping"].open("rb") as file:
            mapping = read_mapping(file.read(MOST_BYTES + 1))
    if options["encoding"]:
        require_encoding(options["encoding"])
        mapping.encoding = options["encoding"]
    return mapping
