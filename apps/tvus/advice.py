from apps.clinic.models import Policy, User
from apps.learning.advice import store_advice
from apps.learning.advisers import Adviser, Draft, register
from apps.learning.models import Advice
from apps.learning.registry import Served
from apps.learning.serving import models_for
from apps.tvus.models import Analysis
from apps.tvus.question import MOTION
from apps.tvus.results import MotionFigure, MotionInputs, Ongoing
from apps.tvus.withdrawing import without_withdrawn_results
from ivf.errors import Refused
from ivf.motion.catalogue import FEATURES
from ivf.motion.learner import tabulate
from ivf.motion.model import MotionModel
from ivf.record.treatment import Treatment
from ivf.record.values import about_in_100


def advise(analysis: Analysis, *, by: User | None) -> Advice:
    """The research figure for a usable recording. Nothing else in the product reads it."""
    served: Served[MotionModel | None] = models_for(MOTION).active
    if served.model is None:
        raise Refused("No figure is shown, because no classifier has passed its checks and been activated.")
    used = {name: analysis.features[name] for name in served.model.features}
    predicted = served.model.predict(tabulate([Treatment(measured=used)]))
    figure = MotionFigure(
        Ongoing(*(float(predicted[name][0]) for name in ("ongoing", "low", "high"))),
        missing=[FEATURES[name].label for name, value in used.items() if value is None],
        outside=[
            FEATURES[name].label
            for name, (least, most) in served.model.seen.items()
            if used[name] is not None and not least <= used[name] <= most
        ],
    )
    draft = Draft(MotionInputs(analysis.pk, used), figure, served)
    return store_advice(RESEARCH, analysis.marking.recording.cycle, draft, Policy.current(), by=by)


RESEARCH = register(
    Adviser(
        name=MOTION.name,
        title=MOTION.title,
        question=MOTION,
        inputs_type=MotionInputs,
        answer_type=MotionFigure,
        work_out=None,
        gist=lambda figure: f"{about_in_100(figure.ongoing.chance).capitalize()} in 100 ongoing at 11 weeks",
        facts=lambda result, decision: [],  # an analysis never changes
        template="tvus/stored_advice.html",
        without_withdrawn=without_withdrawn_results,
    )
)
