"""On loopback, against DCMTK's programs and hl7apy."""

import socket
import socketserver
import tempfile
from contextlib import ExitStack, closing, suppress
from ipaddress import IPv4Network
from pathlib import Path

import pytest
from django.db import OperationalError
from pydicom import uid

from apps.cycles.models import Measurement, Visit
from apps.inbox.backlog import catch_up, reading_job
from apps.inbox.feeds import laboratory, scanner
from apps.inbox.filing import attempts
from apps.inbox.reading.messages import MOST_BYTES
from apps.inbox.receiving import receive_object
from apps.jobs.actions import silently
from apps.tvus.models import Recording
from ivfclinic import environment
from ivfclinic.environment import Feeds
from tests.building import days_ago, make_cycle, make_patient
from tests.inbox.killing import kill_midway
from tests.inbox.sending import dcmtk, exchange, framed, number, oru, report, send
from tests.servers import wait_for
from tests.tvus.files import jpeg_dicom, scan_pictures

needs_dcmtk = pytest.mark.skipif(not Path("/usr/bin/storescu").exists(), reason="It needs DCMTK.")


def listening(door):
    server = door.listen("127.0.0.1", 0, Feeds().admits)
    yield server.server_address[1]
    socketserver.BaseServer.shutdown(server)
    server.server_close()


@pytest.fixture(scope="module")
def hl7_port():
    yield from listening(laboratory)


@pytest.fixture(scope="module")
def dicom_port():
    yield from listening(scanner)


@pytest.fixture
def cycle(transactional_db):
    return make_cycle(make_patient(clinic_id="P1"), start_date=days_ago(9))


def answer(port, frame):
    return send(port, frame).msa.msa_1.value


def test_only_what_is_stored_is_acknowledged(hl7_port, cycle, monkeypatch):
    reply = send(hl7_port, framed(oru(id="M1")))
    assert (reply.msa.msa_1.value, reply.msa.msa_2.value, Measurement.objects.count()) == ("AA", "M1", 1)
    assert answer(hl7_port, framed(oru("UNKNOWN"))) == "AA"
    assert answer(hl7_port, framed(oru(born="19901399"))) == "AE"
    assert answer(hl7_port, framed(oru(type="ADT^A01"))) == answer(hl7_port, b"\x0bhello\x1c\r") == "AR"

    def fail(*arguments, **options):
        raise OperationalError("Müller")

    monkeypatch.setattr("apps.inbox.models.Item.save", fail)
    assert answer(hl7_port, framed(oru(ago=30))) == "AR"
    assert Measurement.objects.count() == 1


def test_messages_may_come_in_pieces_or_back_to_back(hl7_port, cycle):
    stream = b"".join(framed(oru(ago=ago)) for ago in (20, 30, 40))
    with socket.create_connection(("127.0.0.1", hl7_port), timeout=60) as connection:
        connection.sendall(stream[:50])
        connection.sendall(stream[50:])
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read().count(b"MSA|AA") == 3


def test_a_message_over_the_limit_is_rejected_before_it_ends(hl7_port, cycle):
    reply = send(hl7_port, (b"\x0b" + oru()).ljust(MOST_BYTES + 2, b"x"))
    assert (reply.msa.msa_1.value, reply.msa.msa_3.value) == ("AR", "The message is larger than 10 MB.")


def is_closed(port, source="127.0.0.1"):
    with closing(socket.create_connection(("127.0.0.1", port), 60, (source, 0))) as peer, suppress(ConnectionError):
        return exchange(peer, b"\x0bhello\x1c\r") is None
    return True


def test_too_many_connections_are_refused_until_one_ends(hl7_port, cycle):
    with ExitStack() as connections:
        for _ in range(laboratory.MOST_CONNECTIONS):
            connections.enter_context(socket.create_connection(("127.0.0.1", hl7_port)))
        assert is_closed(hl7_port)
    wait_for(lambda: not is_closed(hl7_port))


def test_a_sender_that_is_not_named_is_not_heard(hl7_port, dicom_port):
    assert is_closed(hl7_port, source="127.0.0.2")
    assert is_closed(dicom_port, source="127.0.0.2")


def test_nothing_listens_unless_it_is_turned_on_and_then_only_on_localhost(monkeypatch, tmp_path):
    assert environment.feeds(tmp_path).doors == []
    monkeypatch.setenv("IVFCLINIC_HL7_PORT", "2575")
    assert (environment.feeds(tmp_path).doors, environment.feeds(tmp_path).host) == (["laboratory"], "127.0.0.1")
    monkeypatch.setenv("IVFCLINIC_SENDERS", "192.0.2.7, 192.0.2.16/28")
    feeds = environment.feeds(tmp_path)
    assert feeds.senders[0] == IPv4Network("192.0.2.7/32")
    assert [feeds.admits(f"192.0.2.{last}") for last in (7, 8, 20)] == [True, False, True]
    for senders in ("0.0.0.0/0", "lab"):
        monkeypatch.setenv("IVFCLINIC_SENDERS", senders)
        with pytest.raises(SystemExit, match="IVFCLINIC_SENDERS"):
            environment.feeds(tmp_path)


@needs_dcmtk
def test_dcmtk_can_echo_and_store_a_report_and_a_cine(dicom_port, cycle, store, tmp_path, run_jobs):
    assert "Echo Response (Success)" in dcmtk("echoscu", dicom_port).stderr
    (tmp_path / "report").write_bytes(report())
    cine = jpeg_dicom(tmp_path / "cine", scan_pictures(), PatientID="P1", StudyDate=f"{days_ago(0):%Y%m%d}")
    sent = dcmtk("storescu", dicom_port, *[tmp_path / "report", cine] * 2, options=["--propose-jpeg8"])
    assert sent.stderr.count("Store Response (Success)") == 4
    catch_up()
    run_jobs()
    assert len(Visit.objects.get().event.follicles) == 3
    assert Recording.objects.get().cycle == cycle


@needs_dcmtk
def test_other_objects_are_declined_and_the_rest_still_arrive(dicom_port, cycle, tmp_path):
    objects = {"ct": report(SOPClassUID=uid.CTImageStorage), "fetus": report([number("11820-8", 50)]), "ours": report()}
    for name, content in objects.items():
        (tmp_path / name).write_bytes(content)
    said = dcmtk("storescu", dicom_port, *(tmp_path / name for name in objects), options=["--no-halt"]).stderr
    assert ["No presentation context" in said, "CannotUnderstand" in said, said.count("(Success)")] == [True, True, 1]


@needs_dcmtk
def test_an_object_over_the_limit_is_cut_off_while_it_comes(dicom_port, cycle, tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "MOST_BYTES", 1000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "large").write_bytes(report(TextValue="x" * 2**20))
    assert "(Success)" not in dcmtk("storescu", dicom_port, tmp_path / "large").stderr
    assert not Visit.objects.exists()
    assert "Echo Response (Success)" in dcmtk("echoscu", dicom_port).stderr


@pytest.mark.parametrize("step", ["keep_recording", "save"])
def test_a_worker_that_dies_over_a_cine_loses_and_doubles_nothing(cycle, store, tmp_path, monkeypatch, step):
    cine = jpeg_dicom(tmp_path / "cine", scan_pictures(), PatientID="P1", StudyDate=f"{days_ago(0):%Y%m%d}")
    receive_object(cine, "scanner")

    done = getattr(attempts, step)

    def die_after(*arguments, **options):
        done(*arguments, **options)
        raise SystemExit

    monkeypatch.setattr(attempts, step, die_after)
    with pytest.raises(SystemExit):
        reading_job(None, silently, "cine")
    monkeypatch.setattr(attempts, step, done)
    assert not Recording.objects.exists()
    reading_job(None, silently, "cine")
    assert Recording.objects.get().file.read() == cine.read_bytes()
    assert len(store()) == 2  # with its first frame


@needs_dcmtk
@pytest.mark.long
def test_a_killed_listener_loses_and_doubles_nothing_that_was_acknowledged(clinic):
    assert kill_midway(clinic.migrated(), messages=30, reports=2, cines=1) == (30, 2, 1)
