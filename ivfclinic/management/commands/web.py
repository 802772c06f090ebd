from socket import socket
from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from django.urls import reverse

from apps.clinic.users import is_set_up, set_up_key
from ivfclinic import processes, start_up
from ivfclinic.plumbing.commands import ClinicCommand


class Command(ClinicCommand):
    help = "Start the web server alone. Run `migrate` first, and a `worker` for each queue beside it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--host", default=processes.LOOPBACK, help="Any other needs IVFCLINIC_URL.")
        parser.add_argument("--processes", type=int, default=2, choices=range(1, 33), metavar="N")

    def handle(self, *args: Any, **options: Any) -> None:
        with processes.listen(options["host"], options["port"]) as listener:
            self.warn(*start_up.require_ready(signs_in=True))
            self.stdout.write(self.banner(listener))
            self.stdout.flush()
            processes.become(processes.web(listener, options["processes"]))

    def banner(self, listener: socket) -> str:
        address = f"http://{processes.LOOPBACK}:{listener.getsockname()[1]}"
        said = f"ivfclinic is running at {address}/ with its data in {settings.DATA}\n"
        if settings.PUBLIC_URL:
            address = f"https://{settings.PUBLIC_URL.netloc}"
            said += f"Users reach it through your proxy at {address}/\n"
        return f"{said}{self.how_to_sign_in(address)}Ctrl-C stops it."

    def how_to_sign_in(self, address: str) -> str:
        if is_set_up():
            return ""
        path = reverse("set_up", "apps.clinic.urls", [set_up_key()])  # not among all the pages, which are slow to load
        return f"Set up the first administrator at {address}{path}\n"
