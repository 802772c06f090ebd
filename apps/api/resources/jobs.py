from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.response import Response

from apps.api.operations import Resource, operation
from apps.clinic.models import Role
from apps.jobs.models import Job


class JobSerializer(serializers.ModelSerializer):
    page = serializers.CharField(
        source="result_url", help_text="The path of the page with its result, once it is done."
    )

    class Meta:
        model = Job
        fields = read_only_fields = ("id", "title", "created_at", "state", "progress", "step", "failure", "page")


class JobFilter(filters.FilterSet):
    state = filters.ChoiceFilter(choices=Job.State.choices)


class Jobs(Resource[Job]):
    queryset, serializer_class, filterset_class = Job.objects.all(), JobSerializer, JobFilter

    @operation("List jobs", [Role.ADMINISTRATOR], JobSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a job", [Role.ADMINISTRATOR], JobSerializer)
    def retrieve(self) -> Job:
        return self.read()
