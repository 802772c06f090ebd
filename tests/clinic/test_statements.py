from datetime import time

import pytest
from django.apps import apps

from apps.clinic.models import AuditEvent
from apps.cycles.models import Cycle
from apps.patients.models import Patient
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.keys import among
from tests.building import days_ago, make_cycle

pytestmark = pytest.mark.django_db

COLUMNS = "pk", "clinic_id", "start_date", "age", "is_history", "ohss", "oocytes"


def started_before(patients, day):
    cycles = Cycle.objects.filter(start_date__lt=day).exclude(clinic_id__contains="%s").order_by("pk")
    return cycles if patients is None else cycles.filter(patient__in=patients)


def test_a_statement_finds_what_its_queryset_does_for_any_keys_and_arguments():
    cycles = [make_cycle(start_date=days_ago(days)) for days in (100, 200, 300)]
    first, second, third = (cycle.patient_id for cycle in cycles)
    as_rows = statements.rows(lambda patients, day: started_before(patients, day).values_list(*COLUMNS))
    as_records = statements.records(started_before)

    for day in (days_ago(0), days_ago(150)):
        for patients in ([first], [second], {first, third}, [], None, [0, 10**30, third], range(1, 40_000)):
            expected = [each for each in started_before(None, day) if patients is None or each.patient_id in patients]
            assert as_records(patients, day) == expected
            assert list(as_rows(patients, day)) == [tuple(getattr(each, name) for name in COLUMNS) for each in expected]


def test_a_statement_is_written_once_and_reads_the_records_as_they_are_now():
    written = []
    read = statements.rows(lambda keys: written.append(keys) or Cycle.objects.filter(pk__in=keys).values_list("age"))
    cycle = make_cycle(age=30)
    assert list(read([cycle.pk])) == [(30,)]
    Cycle.objects.update(age=31)
    assert (list(read([cycle.pk])), len(written)) == ([(31,)], 1)


@pytest.mark.parametrize("others", [0, 500])
def test_few_or_many_keys_find_the_same_rows(others):
    wanted, _ = make_cycle(clinic_id='a "b", {c}\\ ö'), make_cycle(clinic_id="NULL")
    absent = range(10**6, 10**6 + others)
    assert list(Cycle.objects.filter(pk__in=among([wanted.pk, *absent]))) == [wanted]
    assert list(Cycle.objects.filter(clinic_id__in=among({wanted.clinic_id, *map(str, absent)}))) == [wanted]


def test_following_a_key_takes_one_query(django_assert_num_queries):
    made = [make_cycle() for _ in range(3)]
    statements.follow(made, "patient")
    cycles = list(Cycle.objects.order_by("pk"))
    with django_assert_num_queries(1):
        statements.follow(cycles, "patient")
        statements.follow(cycles, "source_cycle")
        assert [(each.patient, each.source_cycle) for each in cycles] == [(each.patient, None) for each in made]


def test_a_record_has_the_values_that_the_orm_gives_it():
    cycle = make_cycle(start_date=days_ago(20), trigger_date=days_ago(9), trigger_time=time(21, 30), smoker=True)
    for model in (Cycle, AuditEvent, Patient):
        expected = list(model.objects.order_by("pk"))
        found = sorted(statements.with_keys([each.pk for each in expected], model), key=lambda each: each.pk)
        assert len(found) == len(expected) > 0
        for ours, theirs in zip(found, expected, strict=True):
            for field in model._meta.concrete_fields:
                value, wanted = (getattr(each, field.attname) for each in (ours, theirs))
                assert (value, type(value)) == (wanted, type(wanted))
    assert cycle.extras == {"smoker": True}


def test_no_table_has_a_kind_of_column_that_records_could_misread():
    """SQLite gives a decimal, a duration or a UUID as something else, and `records` does not convert those."""
    kinds = {field.get_internal_type() for model in apps.get_models() for field in model._meta.concrete_fields}
    assert not kinds & {"DecimalField", "DurationField", "UUIDField"}
