"""Laws written as structural equations."""

from simstudy.dgps.equations.law import Equations

__all__ = ["Equations"]
