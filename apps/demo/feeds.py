"""What a simulated laboratory and scanner have sent, with some of it waiting for a person."""

from datetime import date, timedelta

from apps.clinic.models import User
from apps.cycles.models import Visit
from apps.cycles.visits import save_visit
from apps.demo.entering import add_cycle, add_patient
from apps.inbox.keeping import keep_results, keep_scan
from apps.inbox.models import Door
from apps.inbox.reading.messages import read_results
from apps.inbox.reading.statements import Finality, Scan, Who
from ivf.record import stimulation
from ivf.record.values import Reading


def add_inbox(today: date, clinician: User) -> None:
    born = today - timedelta(days=12_000)
    her = add_patient("DEMO-FED", "Freya Fed", born, by=clinician)
    cycle = add_cycle(her, today - timedelta(days=7), by=clinician, protocol="antagonist", starting_dose_iu=150)
    save_visit(Visit(cycle=cycle), stimulation.Visit(today, e2_pg_ml=Reading(98)), by=clinician)
    who = Who((her.clinic_id,), her.name, born)
    keep_scan(Scan(who, Finality.FINAL, today, None, "1", (14, 13, 12, 10), (15, 13, 11, 9), False, 8.5), Door.SCANNER)

    hers = f"DEMO-FED||Fed^Freya||{born:%Y%m%d}"
    sent = (
        (hers, "10501-5^LH^LN||2.4|IU/L"),
        (hers, "2243-4^Estradiol^LN||980|pg/mL"),
        (hers, "PROG^Progesterone^L||1.9|nmol/L"),
        (f"DEMO-FED||Fedder^Frida||{born - timedelta(days=900):%Y%m%d}", "38476-8^AMH^LN||0.6|ng/mL"),
        (f"DEMO-NEW||New^Nora||{born + timedelta(days=400):%Y%m%d}", "48377-6^AMH^LN||18.4|pmol/L"),
    )
    for number, (patient, result) in enumerate(sent):
        message = (
            f"MSH|^~\\&|Simulated laboratory||||||ORU^R01|{number}|P|2.5\rPID|||{patient}\r"
            f"OBR|1||{number}||||{today:%Y%m%d}\rOBX|1|NM|{result}|||||F"
        )
        keep_results(read_results(message.encode()), Door.LABORATORY)
