"""Several adapters as one, as a chain of jobs leaves them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from torch import Tensor

from adept.adapters.base import Adapter
from adept.adapters.low_rank import LowRank
from adept.adapters.prefix import Prefix
from adept.adapters.redaction import Redaction
from adept.adapters.weights import Weights
from adept.schemas.texts import InputType

A = TypeVar("A", bound=Adapter)


@dataclass(frozen=True, eq=False)
class Stack(Adapter):
    """Up to one each of weights, low-rank weights, prefix and redaction, and any edits in order."""

    adapters: tuple[Adapter, ...]

    @property
    def nbytes(self) -> int:
        return sum(adapter.nbytes for adapter in self.adapters)

    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        tensors: dict[str, Tensor] = {}
        settings = []
        for number, adapter in enumerate(self.adapters):
            own_tensors, own_settings = adapter.stored()
            tensors |= {f"{number}/{name}": tensor for name, tensor in own_tensors.items()}
            settings.append(own_settings)
        return tensors, {"kind": "stack", "parts": settings}


def unstack(adapter: Adapter | None) -> tuple[Adapter, ...]:
    if isinstance(adapter, Stack):
        return adapter.adapters
    return (adapter,) if adapter else ()


def of_kind(adapter: Adapter | None, kind: type[A]) -> list[A]:
    return [each for each in unstack(adapter) if isinstance(each, kind)]


def redacted(
    texts: Sequence[str], adapter: Adapter | None, input_type: InputType | None = "document"
) -> list[str]:
    """The texts as a model reads them. Only one that is said to be a query escapes a redaction."""
    for redaction in of_kind(adapter, Redaction) if input_type != "query" else ():
        texts = list(map(redaction, texts))
    return list(texts)


def stacked(earlier: Adapter | None, later: Adapter | None) -> Adapter | None:
    """Weights, low-rank weights and a prefix are trained from the earlier ones, and replace them.

    Whole weights replace earlier low-rank weights too, as they start with those merged in. Two
    redactions become one, since a second pass would take what is left for another applicant.
    """
    replaced = tuple(kind for kind in (Weights, LowRank, Prefix) if of_kind(later, kind))
    if Weights in replaced:
        replaced += (LowRank,)
    kept = [each for each in unstack(earlier) if not isinstance(each, replaced)]
    added = list(unstack(later))
    for redaction in of_kind(later, Redaction) if of_kind(earlier, Redaction) else ():
        kept = [redaction.joined(each) if isinstance(each, Redaction) else each for each in kept]
        added = [each for each in added if each is not redaction]
    adapters = (*kept, *added)
    if len(adapters) > 1:
        return Stack(adapters)
    return adapters[0] if adapters else None
