"""What the two kinds of base model, networks and word vectors, have in common."""

import copy
from abc import ABC, abstractmethod
from typing import Self

from adept.adapters import Adapter, stacked, unstack


class Adaptable(ABC):
    _start: Adapter | None = None  # applied before any adapter that a call gives

    def after(self, adapter: Adapter | None) -> Self:
        """A view in which the adapted model is the base, for a job that starts from it."""
        view = copy.copy(self)
        view._start = stacked(self._start, adapter)
        return view

    @abstractmethod
    def check_adapter(self, adapter: Adapter | None) -> None:
        """Raise Corrupt for an adapter that was made for another model."""

    def _to_apply(self, adapter: Adapter | None) -> tuple[Adapter, ...]:
        return unstack(stacked(self._start, adapter))
