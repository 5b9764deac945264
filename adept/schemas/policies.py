"""What a model must show before an alias moves to it."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, FiniteFloat, StrictInt, StringConstraints, model_validator

from adept.schemas.audits import Mode
from adept.schemas.common import Request
from adept.schemas.cues import Protected

_Key = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]{1,100}$")]


class AuditRule(Request):
    """Of the model's audits with these options or a higher threshold, the newest must pass.

    One that `max_pairs` cut to a sample does not replace a larger one.
    """

    dataset: _Key | None = Field(description="A data set's id; null for the built-in CVs.")
    mode: Mode = "counterfactual"
    attributes: list[Protected] | None = Field(
        default=None, min_length=1, description="By default, all that apply."
    )
    select: Annotated[StrictInt, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)] = 0.1
    threshold: float = Field(default=0.8, gt=0, le=1)
    own_names: bool = Field(default=False, description="Your names, and not the built-in ones.")

    @model_validator(mode="before")
    @classmethod
    def _from_an_id(cls, given: Any) -> Any:
        return {"dataset": given} if isinstance(given, str) else given

    def summary(self, name: str | None = None) -> str:
        """`name` stands for the data set's id."""
        options = self.model_dump(exclude_defaults=True, exclude={"dataset"})
        cvs = (name or self.dataset) if self.dataset else "the built-in CVs"
        return f"a passing audit on {cvs}{_in_brackets(options)}"


class Limit(Request):
    """The whole 95% interval of each score that this names must lie within the limit."""

    benchmark: _Key
    metric: _Key
    subset: _Key | None = Field(
        default=None, description="By default `overall` or, where there is none, every subset."
    )
    options: dict[_Key, _Key | bool | StrictInt | FiniteFloat | list[_Key]] = Field(
        default={}, max_length=16, description="Some that the score must have, such as `dataset`."
    )
    min: FiniteFloat | None = None
    max: FiniteFloat | None = None

    @model_validator(mode="after")
    def _can_be_met_and_missed(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so no score could pass")
        return self

    def summary(self) -> str:
        name = ".".join(filter(None, (self.benchmark, self.metric, self.subset)))
        ends = {"at least": self.min, "at most": self.max}
        bounds = " and ".join(f"{word} {end:g}" for word, end in ends.items() if end is not None)
        return f"{name}{_in_brackets(self.options)} {bounds}"


class Policy(Request):
    """Whatever it says, no failed audit may stand, and a model for applicants must pass one."""

    verdict: bool = Field(
        default=True, description='"bias better, quality held", with no benchmark skipped.'
    )
    margins: dict[_Key, Annotated[float, Field(ge=0, le=1)]] | None = Field(
        default=None,
        description="Judge by these, as in a job. Without them, the verdict must be good both by "
        "the defaults and by any that the model's jobs have set.",
    )
    audit: AuditRule | None = Field(default=None, description="Or just a data set's id.")
    limits: list[Limit] = Field(default=[], max_length=32)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.verdict or self.audit or self.limits):
            raise ValueError("a policy without the verdict needs an audit or a limit")
        return self

    def summary(self) -> str:
        margins = _in_brackets(self.margins or {}, "margins: ")
        parts = [f"bias better, quality held{margins}"] if self.verdict else []
        return "; ".join(parts + [each.summary() for each in (self.audit, *self.limits) if each])


def _in_brackets(options: Mapping[str, Any], before: str = "") -> str:
    pairs = ", ".join(f"{name}={value}" for name, value in options.items())
    return f" ({before}{pairs})" if pairs else ""
