import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command

from apps.backups import snapshot
from apps.imports.models import Import
from apps.imports.saving.undoing import undo_import
from apps.patients.models import ErasedId, Patient
from apps.privacy.erasing import erase_patient
from apps.privacy.holdings import Holdings
from tests.building import make_cycle, make_patient

FILE = "patient_id,cycle_id,age,embryo_grades\n007,007-a,33,4AA\n"
GUESSED = hashlib.sha256(b"patient_id 007").hexdigest()

pytestmark = pytest.mark.usefixtures("store")


def test_a_short_id_cannot_be_guessed_from_the_database_and_another_secret_brings_nobody_back(
    command, import_file, settings
):
    erase_patient(make_patient(clinic_id="007").clinic_id, reason="Asked", by=None)
    assert GUESSED not in str(list(ErasedId.objects.values_list()))
    assert "was erased" in str(import_file(FILE)["rejected"])
    assert command("forget_erased_ids") == "IDs forgotten: 0.\n"

    settings.SECRET_KEY = "another"
    with pytest.raises(CommandError, match="IVFCLINIC_SECRET"):
        import_file(FILE)
    assert not Patient.objects.valid()
    assert command("forget_erased_ids") == "IDs forgotten: 1.\n"
    assert import_file(FILE)["rejected"] == []


@pytest.mark.long
@pytest.mark.django_db(transaction=True)
def test_she_stays_erased_after_a_restore_under_another_secret(command, import_file, settings, tmp_path):
    erase_patient(make_patient(clinic_id="007").clinic_id, reason="Asked", by=None)
    command("backup", tmp_path / "backup.zip")
    call_command("flush", interactive=False)
    settings.SECRET_KEY = "another"
    command("restore", tmp_path / "backup.zip")
    assert "was erased" in str(import_file(FILE)["rejected"])


@pytest.mark.long
def test_the_first_releases_digests_are_sealed_and_still_keep_her_out(import_file, tmp_path):
    with ZipFile(Path(__file__).parent.parent / "backups" / "stored" / "simulated-0.1.zip") as stored:
        records = Path(stored.extract("clinic.sqlite3", tmp_path))
    with closing(sqlite3.connect(records)) as released, released:
        released.execute("INSERT INTO patients_erasedid (digest, patient_id) VALUES (?, 1)", [GUESSED])
    with snapshot.opened(records):
        sealed = ErasedId.objects.using(snapshot.SNAPSHOT).get().sealed
    assert GUESSED.encode() not in records.read_bytes()
    ErasedId.objects.create(patient=make_patient(), sealed=sealed)
    assert "was erased" in str(import_file(FILE)["rejected"])


def test_an_undone_import_is_not_counted_among_her_cycles(import_file):
    make_cycle(make_patient(clinic_id="007"))
    import_file(FILE)
    counts = Holdings("007").counts()
    assert (counts.cycles, counts.embryos, counts.transfers) == (2, 1, 1)
    undo_import(Import.objects.get(), by=None)
    counts = Holdings("007").counts()
    assert (counts.cycles, counts.embryos, counts.transfers) == (1, 0, 0)
