"""Kills the feeds while senders are at work. Like real ones, they send again only what was not acknowledged."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from tests.building import days_ago
from tests.inbox.sending import dcmtk, exchange, oru, report
from tests.servers import free_port, wait_for
from tests.tvus.files import jpeg_dicom, scan_pictures

JPEG = ["--propose-jpeg8"]


def turn_on(clinic):
    ports = free_port(), free_port()
    (folder := clinic.folder / "inbox").mkdir()
    settings = zip(("HL7_PORT", "DICOM_PORT", "INBOX"), (*ports, folder), strict=True)
    clinic.environment |= {f"IVFCLINIC_{name}": str(value) for name, value in settings}
    return *ports, folder


def add_patients(clinic, count):
    rows = "".join(f"P{number},C{number},34,{days_ago(9)}\n" for number in range(count))
    (sheet := clinic.folder / "cycles.csv").write_text(f"patient_id,cycle_id,age,start_date\n{rows}")
    clinic.output("take_in", sheet)


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def send_messages(port, unsent, halfway=None):
    total = len(unsent)
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
        while unsent and "MSA|AA" in (exchange(connection, b"\x0b" + unsent[0] + b"\x1c\r") or ""):
            del unsent[0]
            if halfway and len(unsent) <= total // 2:
                halfway.set()


def send_objects(port, unsent):
    while unsent and "Store Response (Success)" in dcmtk("storescu", port, unsent[0], options=JPEG).stderr:
        del unsent[0]


@contextmanager
def feeds(clinic, port):
    with clinic.running("feeds") as process:
        wait_for(lambda: process.poll() is not None or is_listening(port))
        yield


def kill_midway(clinic, messages, reports, cines):
    """Returns how many results, visits and cines there are at the end. With no worker, cines stay in the inbox."""
    hl7_port, dicom_port, _ = turn_on(clinic)
    add_patients(clinic, max(messages, reports))
    unsent = [oru(f"P{number}", ago=30) for number in range(messages)]
    files = [clinic.folder / f"{number}.dcm" for number in range(reports)]
    for number, path in enumerate(files):
        path.write_bytes(report(patient=f"P{number}"))
    for number in range(cines):
        named = {"PatientID": f"P{number}", "StudyDate": f"{days_ago(0):%Y%m%d}"}
        files.insert(2 * number, jpeg_dicom(clinic.folder / f"cine-{number}.dcm", scan_pictures(), **named))
    for is_killed in (True, False):
        with ThreadPoolExecutor() as senders, feeds(clinic, dicom_port):
            halfway = threading.Event()
            sending = (
                senders.submit(send_messages, hl7_port, unsent, halfway),
                senders.submit(send_objects, dicom_port, files),
            )
            if is_killed:
                assert halfway.wait(600)
            else:
                for each in sending:
                    each.result()
    assert (unsent, files) == ([], [])
    kept = ("cycles_measurement", "cycles_visit", "inbox_item WHERE kind = 'cine'")
    return tuple(clinic.query(f"SELECT count(*) FROM {rows}")[0][0] for rows in kept)
