"""What the models in use have to say about a change elsewhere."""

from contextlib import suppress
from typing import Any

from django.dispatch import receiver

from apps.clinic.models import OwnField
from apps.clinic.own_fields import change_proposed
from apps.learning.own_features import features_in


@receiver(change_proposed)
def question_leaving_a_model(field: OwnField, **details: Any) -> str:
    from apps.learning.registry import QUESTIONS  # brings in NumPy, which most commands never use
    from apps.learning.serving import active_version, stored_model

    users = []
    for question in QUESTIONS.values():
        with suppress(OSError, ValueError):  # a damaged model gives no advice to change
            if version := active_version(question):
                stored = stored_model(version.file.name, version.file_sha256)
                if any(feature[0] == field.key for feature in features_in(stored)):
                    users.append(f"{version.name} ({question.title})")
    if not users:
        return ""
    return (
        f"{field.label} is an input of {' and '.join(users)}. Until that is retrained, advice may change at once, "
        "as if the field were blank."
    )
