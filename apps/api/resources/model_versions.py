from collections.abc import Sequence
from typing import Any

from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from apps.api.bodies import Body
from apps.api.lists import IdFilter
from apps.api.operations import Resource, operation, write
from apps.api.resources.jobs import JobSerializer
from apps.clinic.access import SIGNED_IN
from apps.clinic.models import Role
from apps.jobs.models import Job
from apps.learning.models import Activation, ModelVersion
from apps.learning.registry import QUESTIONS
from apps.learning.serving import activate, active_version, objection
from apps.learning.training import start_training


class ModelVersionSerializer(serializers.ModelSerializer):
    name = serializers.CharField()
    is_active = serializers.SerializerMethodField()

    class Meta:
        model = ModelVersion
        fields = read_only_fields = (
            "id",
            "name",
            "question",
            "method",
            "at",
            "job",
            "data_cutoff",
            "rows_used",
            "is_active",
        )

    def get_is_active(self, version: ModelVersion) -> bool:
        return version in self.context["active"]


class ModelReportSerializer(ModelVersionSerializer):
    objection = serializers.SerializerMethodField(help_text="Why it may not be activated, or blank.")
    left_out = serializers.DictField(child=serializers.IntegerField())
    report = serializers.DictField(help_text="As the train command prints it.")

    class Meta:
        model = ModelVersion
        fields = read_only_fields = (
            *ModelVersionSerializer.Meta.fields,
            "objection",
            "left_out",
            "input_ranges",
            "report",
        )

    def get_objection(self, version: ModelVersion) -> str:
        return objection(version)


class ActivationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Activation
        fields = read_only_fields = ("question", "version", "at")


class QuestionNamed(Body):
    question = serializers.ChoiceField(sorted(QUESTIONS))


class ModelVersionFilter(filters.FilterSet):
    question = filters.ChoiceFilter(choices=[(name, name) for name in QUESTIONS])
    job = IdFilter()


class ModelVersions(Resource[ModelVersion]):
    queryset = ModelVersion.objects.defer("report")
    serializer_class, filterset_class = ModelVersionSerializer, ModelVersionFilter

    def context_for(self, shown: Sequence[ModelVersion]) -> dict[str, Any]:
        return {"active": [active_version(question) for question in QUESTIONS.values()]}

    @operation("List model versions", [Role.ADMINISTRATOR], ModelVersionSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a model version, with its validation", [SIGNED_IN], ModelReportSerializer)
    def retrieve(self) -> ModelVersion:
        return self.read()

    @write("Train a question on the clinic's records", [Role.ADMINISTRATOR], JobSerializer, QuestionNamed, 202)
    @action(["post"], detail=False)
    def train(self, data: dict[str, Any]) -> Job:
        """Once the job is done, list the versions with its ID as `job`. The new version is not active."""
        return start_training(QUESTIONS[data["question"]], by=self.request.user)

    @write("Activate a model version, if it has passed its checks", [Role.ADMINISTRATOR], ActivationSerializer)
    @action(["post"], detail=True)
    def activate(self) -> Activation:
        version = self.record()
        return activate(QUESTIONS[version.question], version, by=self.request.user)

    @write("Go back to the published figures", [Role.ADMINISTRATOR], ActivationSerializer, QuestionNamed)
    @action(["post"], detail=False, url_path="use-published")
    def use_published(self, data: dict[str, Any]) -> Activation:
        return activate(QUESTIONS[data["question"]], None, by=self.request.user)
