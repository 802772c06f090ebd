from io import BytesIO
from itertools import islice

from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.clinic.models import Role, User
from apps.clinic.users import Account, is_set_up, save_user
from apps.demo.advised import add_advised_transfers
from apps.demo.cases import add_cases
from apps.demo.feeds import add_inbox
from apps.demo.forecasts import add_forecasts
from apps.demo.monitored import add_egg_freezing
from apps.demo.morning import keep_the_morning_live
from apps.demo.motion import add_motion
from apps.demo.simulation import SimulatedClinic, history_file
from apps.imports.actions import import_history
from apps.imports.models import Import
from apps.jobs.actions import silently
from apps.learning.registry import QUESTIONS
from apps.learning.serving import activate, objection
from apps.learning.training import train
from ivfclinic.plumbing.turns import clinical_write

CYCLES = 4000
CYCLES_TO_A_PLAN = 80  # for each transfer that was planned in the app


def demo_password() -> str:
    """Different in each installation, and the same at each start."""
    return "demo-" + salted_hmac("demo", "password", algorithm="sha256").hexdigest()[:8]


@clinical_write()
def ensure_demo_clinic(cycles: int = CYCLES) -> None:
    if not is_set_up():
        _set_up(cycles)
    keep_the_morning_live(timezone.localdate())


def _add_user(role: Role) -> User:
    account = Account(
        username=role.value,
        is_clinician=role is Role.CLINICIAN,
        is_embryologist=role is Role.EMBRYOLOGIST,
        is_nurse=role is Role.NURSE,
        is_administrator=role is Role.ADMINISTRATOR,
    )
    return save_user(User(), account, password=demo_password(), by=None)


def _set_up(cycles: int) -> None:
    users = {role: _add_user(role) for role in reversed(Role)}
    administrator, clinician, embryologist = users[Role.ADMINISTRATOR], users[Role.CLINICIAN], users[Role.EMBRYOLOGIST]
    today = timezone.localdate()
    file = BytesIO(history_file(islice(SimulatedClinic().cycles(today), cycles)))
    import_history(file, Import(file_name="simulated-history.csv", by=administrator))
    # The transfer model is left for the visitor to train.
    for question in (QUESTIONS["chance"], QUESTIONS["dose"]):
        if not objection(version := train(question, silently, by=administrator)):
            activate(question, version, by=administrator)
    add_advised_transfers(cycles // CYCLES_TO_A_PLAN, today, clinician, embryologist)
    add_cases(today, clinician, embryologist)
    add_egg_freezing(today, clinician)
    add_forecasts(today, clinician)
    add_inbox(today, clinician)
    add_motion(clinician)
