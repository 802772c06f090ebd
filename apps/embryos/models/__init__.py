from apps.embryos.models.embryos import Embryo, EmbryoQuerySet, Observation, latest_grade
from apps.embryos.models.outcomes import Outcome
from apps.embryos.models.transfers import Placement, Transfer
from apps.embryos.models.warmings import EggWarming, Warming

__all__ = [
    "EggWarming",
    "Embryo",
    "EmbryoQuerySet",
    "Observation",
    "Outcome",
    "Placement",
    "Transfer",
    "Warming",
    "latest_grade",
]
