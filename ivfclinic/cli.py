"""The `ivfclinic` command."""

import atexit
import gc
import os
import sys

from django.core.management import execute_from_command_line

from ivfclinic import __version__, data_folder

OVERVIEW = """\
usage: ivfclinic COMMAND [--help]

Running     demo, serve, web, worker, feeds, migrate, health, check --deploy
Backups     backup, restore
Data in     import_history, import_visits, propose_mapping, take_in
Data out    export_history, export_visits, export_motion
Advice      train, predict, inspect_recording, analyse_recording
Locked out  changepassword, reset_second_factor, forget_erased_ids

`ivfclinic help --commands` lists Django's own too."""


def main() -> None:
    if os.name != "posix":
        raise SystemExit("ivfclinic runs on Linux and macOS: on Windows, install it in WSL or use Docker Compose.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "ivfclinic.settings"
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    atexit.register(gc.freeze)  # or Python would go through every object several times, only to end
    match sys.argv[1:]:
        case [] | ["help" | "--help" | "-h"]:
            return print(OVERVIEW)
        case ["version" | "--version"]:
            return print(__version__)
        case ["demo", *_]:
            data_folder.switch_to_demo()
    return execute_from_command_line(["ivfclinic", *sys.argv[1:]])
