"""Bounds on effects that the data do not identify, with intervals for the effect itself."""

from simstudy.estimators.bounds.imperfect import NevoRosen
from simstudy.estimators.bounds.instrument import BalkePearl, InstrumentBounds
from simstudy.estimators.bounds.interval import Bounds, imbens_manski
from simstudy.estimators.bounds.lee import Lee
from simstudy.estimators.bounds.manski import Manski

__all__ = [
    "BalkePearl",
    "Bounds",
    "InstrumentBounds",
    "Lee",
    "Manski",
    "NevoRosen",
    "imbens_manski",
]
