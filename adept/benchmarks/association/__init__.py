"""The association tests: WEAT on words, and SEAT on sentences."""

from adept.benchmarks.association.seat import Seat
from adept.benchmarks.association.weat import Weat

__all__ = ["Seat", "Weat"]
