from apps.embryos.models.embryos import Embryo, Observation, latest_grade
from apps.embryos.models.outcomes import Outcome
from apps.embryos.models.transfers import Placement, Transfer, transfers_of
from apps.embryos.models.warmings import EggWarming, Warming

__all__ = [
    "EggWarming",
    "Embryo",
    "Observation",
    "Outcome",
    "Placement",
    "Transfer",
    "Warming",
    "latest_grade",
    "transfers_of",
]
