from operator import attrgetter
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import exceptions, serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from apps.api.bodies import Body, id_field, submit, version_field
from apps.api.errors import declined, invalid
from apps.api.lists import CycleRecordFilter
from apps.api.operations import Resource, Retry, Withdrawal, Withdrawn, named, operation, write
from apps.api.resources.advice import AdviceSerializer, or_declined
from apps.api.resources.jobs import JobSerializer
from apps.api.retries import Upload
from apps.clinic.access import CLINICAL
from apps.clinic.models import Record, Role
from apps.cycles.models import Cycle
from apps.learning.models import Advice
from apps.tvus import actions
from apps.tvus.advice import advise
from apps.tvus.forms import MarksForm
from apps.tvus.models import Analysis, Recording
from apps.tvus.withdrawing import discard, take_back
from ivf.motion.grid import MOST_MARKS

FILE = "application/octet-stream"


class AnalysisSerializer(serializers.ModelSerializer):
    problems = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Analysis
        fields = read_only_fields = ("id", "at", "usable", "problems", "wave_detected", "direction", "features")


class RecordingSerializer(serializers.ModelSerializer):
    unconfirmed_id = serializers.CharField(
        help_text="While it is in doubt that the file is hers: its patient ID, or `(none)`. Otherwise blank."
    )

    class Meta:
        model = Recording
        fields = read_only_fields = (
            *("id", "version", "cycle", "uploaded_at", "seconds", "fps", "width", "height", "mm_per_px"),
            *("has_doppler", "unconfirmed_id", "unconfirmed_name", "unconfirmed_born"),
        )


class AnalysedRecordingSerializer(RecordingSerializer):
    job = serializers.SerializerMethodField()
    analysis = serializers.SerializerMethodField()
    analyses = AnalysisSerializer(many=True, read_only=True, help_text="Every one, newest first.")

    class Meta:
        model = Recording
        fields = read_only_fields = (*RecordingSerializer.Meta.fields, "job", "analysis", "analyses")

    @extend_schema_field(JobSerializer(allow_null=True))
    def get_job(self, recording: Recording) -> Any:
        marking = recording.marking
        return JobSerializer(marking.job).data if marking and marking.job else None

    @extend_schema_field(AnalysisSerializer(allow_null=True))
    def get_analysis(self, recording: Recording) -> Any:
        analysis = _analysis(recording)
        return AnalysisSerializer(analysis).data if analysis else None


class Identity(Body):
    version = version_field()
    is_hers = serializers.BooleanField(help_text="If not, the upload is discarded and its file deleted.")


class BringingBack(Body):
    version = version_field()
    analysis = id_field(help_text="One of the recording's `analyses`.")


def _points(**options: Any) -> serializers.ListField:
    point = serializers.ListField(child=serializers.FloatField(), min_length=2, max_length=2)
    return serializers.ListField(child=point, max_length=MOST_MARKS, **options)


class NewMarks(Body):
    midline = _points(help_text="Pixels as `[x, y]`, from cervix to fundus.")
    swap_walls = serializers.BooleanField(
        required=False, help_text="The anterior wall is the one further from the probe."
    )
    ruler = _points(required=False, help_text="Two points, where the file has no scale or a wrong one.")
    ruler_mm = serializers.FloatField(required=False, help_text="The distance between the ruler's points.")
    start_seconds = serializers.IntegerField(
        required=False, help_text="Of the frame that was marked. Tracking starts there."
    )


class Uploads(Resource[Cycle]):
    queryset = Cycle.objects.valid()

    @operation(
        "Upload an ultrasound recording",
        [Role.CLINICIAN],
        RecordingSerializer,
        status=201,
        retry=Retry.BY_ITSELF,
        request={FILE: OpenApiTypes.BINARY},
        tags=["recordings"],
    )
    @action(["post"], detail=True)
    def recordings(self) -> Response:
        """The ID is the cycle's, and the body is the DICOM or video file itself."""
        request, cycle = self.request, self.record()
        if request.content_type != FILE:
            raise exceptions.UnsupportedMediaType(request.content_type, f"Send the file as {FILE}.")
        if request.stream is None:
            raise invalid("The file is empty, or its Content-Length is not given.")
        upload = Upload(request)
        with actions.received(cycle, upload, int(request.headers["Content-Length"])) as recording:

            def keep() -> Any:
                actions.keep_recording(recording, by=request.user)
                actions.start_decoding(recording, by=request.user)
                return self.show(RecordingSerializer, recording)

            return self.once(upload.identity, keep, 201)


class Recordings(Resource[Recording]):
    queryset = Recording.objects.valid().select_related("cycle")
    serializer_class, filterset_class = RecordingSerializer, CycleRecordFilter
    patient_of = attrgetter("patient_pk")

    @operation("List recordings", CLINICAL, RecordingSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a recording, with the analysis that is in use", CLINICAL, AnalysedRecordingSerializer)
    def retrieve(self) -> Recording:
        return self.read()

    @write("Say whether a recording that names someone else is hers", [Role.CLINICIAN], RecordingSerializer, Identity)
    @action(["post"], detail=True)
    def identity(self, data: dict[str, Any]) -> Recording:
        settle = actions.confirm_patient if data["is_hers"] else discard
        return settle(self.record(), version=data["version"], by=self.request.user)

    @write("Mark the midline, and start the analysis", [Role.CLINICIAN], AnalysedRecordingSerializer, NewMarks, 202)
    @action(["post"], detail=True)
    def marks(self, data: dict[str, Any]) -> Recording:
        """Read the recording until its `job` is done or has failed."""
        recording, form = self.record(), MarksForm()
        if not recording.file:
            raise invalid("This recording has no file to analyse.")
        typed = {name: form.fields[name].prepare_value(value) for name, value in data.items()}
        submit(form, typed, lambda marks: actions.start_analysis(recording, **marks, by=self.request.user))
        return recording

    @write("Put an earlier analysis back in use", [Role.CLINICIAN], AnalysedRecordingSerializer, BringingBack)
    @action(["post"], detail=True)
    def analysis(self, data: dict[str, Any]) -> Recording:
        recording = self.record()
        earlier = named(recording.analyses, data, "analysis")
        return actions.bring_back(recording, earlier, version=data["version"], by=self.request.user)

    @operation("Ask for the research figure from a recording's analysis", CLINICAL, AdviceSerializer)
    @action(["post"], detail=True)
    def advice(self) -> Advice:
        """It is for research, and is no part of the transfer plan."""
        analysis = _analysis(self.read())
        if not (analysis and analysis.usable):
            raise declined("This recording has no usable analysis.")
        with or_declined():
            return advise(analysis, by=self.request.user)

    @write("Mark a recording as entered in error, and delete its file", [Role.CLINICIAN], Withdrawn, Withdrawal)
    @action(["post"], detail=True)
    def withdraw(self, data: dict[str, Any]) -> Record:
        return self.withdrawn(data, take_back)


def _analysis(recording: Recording) -> Analysis | None:
    return getattr(recording.marking, "analysis", None)
