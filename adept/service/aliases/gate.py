"""Checks a policy against the evidence on one model, as that model is served.

The gate fails closed: a condition is met only by finished results that were measured here.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from adept.errors import listed
from adept.evaluation.statistics import FEWEST_UNITS
from adept.evaluation.verdict import choose_margins, judge, objections, seen_too_much
from adept.schemas.aliases import AuditRule, AuditSeen, Check, Figure, Lack, Limit, Policy, Unmet
from adept.schemas.audits import Audit
from adept.schemas.scores import StoredScore, Verdict
from adept.schemas.settings import Precision
from adept.service.aliases import commands
from adept.service.jobs.unscored import scoring_jobs, unscored
from adept.service.resources import audits, bases, scores
from adept.service.resources.reruns import can_never_run, has_data, is_imported
from adept.service.settings import Settings
from adept.service.storage.database import find
from adept.service.storage.tables import UNFINISHED, AuditRow, DatasetRow, ModelRow
from adept.text.builtin import BUILT_IN

_IMPORTED = "came with an import, and were not measured here"


def check(session: Session, settings: Settings, model: ModelRow, policy: Policy) -> Check:
    if "static" in model.capabilities:
        return _Gate(session, model, policy, "float32").check()
    found = _Gate(session, model, policy, settings.scoring_precision).check()
    if bases.serving_precision(settings) != settings.scoring_precision:
        found.warnings.append(
            "ADEPT_HALF_PRECISION serves the model in float16, and its evidence is in float32. "
            "Set ADEPT_PRECISION=float16 instead, and score it again."
        )
    return found


class _Gate:
    def __init__(
        self, session: Session, model: ModelRow, policy: Policy, precision: Precision
    ) -> None:
        self._session, self._model, self._policy = session, model, policy
        self._precision = precision  # in which the model is served
        # Before the scores: a job that ends in between then counts as unfinished.
        self._jobs = scoring_jobs(session, model)
        found = scores.read(session, model.id)
        self._rows, self._verdict = found.scores, found.verdict
        self._skipped = found.skipped + unscored(session, self._jobs, model)
        self._margins = scores.margins(session, model) if policy.margins is None else policy.margins
        if self._verdict and policy.margins is not None:
            self._verdict = self._judge(self._rows)

    def check(self) -> Check:
        policy = self._policy
        audit = self._deciding_audit(policy.audit) if policy.audit else None
        unmet = [
            *self._pending(),
            *(self._of_verdict() if policy.verdict else ()),
            *(self._of_audit(policy.audit, audit) if policy.audit else ()),
            *(each for limit in policy.limits for each in self._of_limit(limit)),
        ]
        limited = {row.id for limit in policy.limits for row in self._named_by(limit)}
        return Check(
            model_id=self._model.id,
            require=policy,
            passed=not unmet,
            unmet=unmet,
            warnings=list(self._warnings()) if policy.verdict else [],
            verdict=self._verdict,
            audits=[AuditSeen.model_validate(audit, from_attributes=True)] if audit else [],
            scores=[
                Figure(**dict(row), title=row.title())
                for row in self._rows
                if row.role or row.id in limited
            ],
        )

    def _warnings(self) -> Iterator[str]:
        usual, used = choose_margins({}), self._verdict.margins if self._verdict else {}
        eased = [
            f"{name}={margin:g}"
            for name, margin in used.items()
            if (margin < usual[name] if name == "bias" else margin > usual[name])
        ]
        if eased and self._policy.margins is None:
            yield f"The verdict has margins that a job eased: {', '.join(eased)}."
        for each in self._skipped:
            if can_never_run(self._model, each):
                yield f"{each.benchmark} was skipped, and is left out: it is not for such a model."

    def _pending(self) -> Iterator[Unmet]:
        for job in self._jobs:
            if job.status in UNFINISHED:
                reason = f"{job.id} is {job.status}, and may yet change the model's scores."
                yield _unmet("scores", "pending", reason, f"adept jobs {job.id} --wait")

    def _of_verdict(self) -> Iterator[Unmet]:
        model = self._model
        if model.base_model_id is None:
            reason = "A base model has no verdict. Debias it, or override the policy."
            is_table = "static" in model.capabilities
            how = "--words gender --method hard" if is_table else "--words identity"
            yield _unmet("verdict", "missing", reason, f"adept debias --model {model.id} {how}")
            return
        for each in self._skipped:
            if not can_never_run(model, each):
                yield self._skip("verdict", each.benchmark, each.options, each.reason)
        counted = [row for row in self._rows if row.role]
        # Those on data that is not here cannot be run again. They only count against.
        stale = [r for r in counted if not self._is_own(r) and has_data(self._session, r.options)]
        if imported := list(filter(is_imported, stale)):
            reason = (
                f"The scores of {listed(dict.fromkeys(r.benchmark for r in imported))} {_IMPORTED}."
            )
            yield _unmet("verdict", "imported", reason, self._rerun(imported))
        elif stale:
            yield self._imprecise("verdict", stale)
        elif lacking := self._lacking(list(filter(self._is_own, counted))):
            if not any(job.status in UNFINISHED for job in self._jobs):
                reason = f"No measure of {' or '.join(lacking)} has been run on this model."
                yield _unmet("verdict", "missing", reason, self._rerun([]))
        else:
            own = self._judge(list(filter(self._is_own, self._rows)))
            verdict = next((v for v in (self._verdict, own) if v and not v.is_good()), None)
            if verdict:
                is_bad = verdict.bias == "worse" or verdict.quality == "dropped"
                reason = " ".join([f"It is {verdict.summary()}.", *objections(verdict, self._rows)])
                lack: Lack = "failed" if is_bad else "insufficient"
                yield _unmet("verdict", lack, reason, f"adept scores {model.id}")

    def _lacking(self, rows: Sequence[StoredScore]) -> list[str]:
        """What no row measures. The verdict says whether other rows stand in for own word sets."""
        topics = {row.topic for row in rows if row.role == "bias"}
        lacking = [f"{t} bias" for t in self._topics() if t in BUILT_IN and t not in topics]
        if not (topics or lacking):
            lacking = ["bias"]
        return lacking + ([] if any(row.role == "quality" for row in rows) else ["quality"])

    def _of_audit(self, rule: AuditRule, audit: Audit | None) -> Iterator[Unmet]:
        command, data = commands.audit(self._model.id, rule), rule.dataset or "the built-in CVs"
        if audit is None:
            for each in self._skipped:
                same = (each.options.get("dataset"), each.options.get("mode"))
                if each.benchmark == "audit" and same == (rule.dataset, rule.mode):
                    yield _unmet("audit", "skipped", f"It was skipped. {each.reason}", command)
                    return
            attributes = ", ".join(rule.attributes or ["every attribute"])
            reason = (
                f"The model, as it is served in {self._precision}, has no {rule.mode} audit on "
                f"{data} of {attributes}, "
                f"with {'your own' if rule.own_names else 'the usual'} names, select "
                f"{rule.select:g} and a threshold of {rule.threshold:g} or more."
            )
            if not has_data(self._session, {"dataset": rule.dataset}):
                reason += " That data set has been deleted, so name another in the policy."
            yield _unmet("audit", "missing", reason, command)
        elif audit.status != "pass":
            lack: Lack = "failed" if audit.status == "fail" else "insufficient"
            reason = " ".join([f"{audit.id}, on {data}, did not pass.", *audit.reasons[:3]])
            yield _unmet("audit", lack, reason, command)
        else:
            own = (
                r
                for r in self._rows
                if (r.benchmark, r.options.get("dataset")) == ("audit", rule.dataset)
            )
            if seen := next(filter(None, map(seen_too_much, own)), None):
                reason = f"{audit.id} passed, but {seen}. Train on other documents."
                yield _unmet("audit", "insufficient", reason, f"adept scores {self._model.id}")

    def _deciding_audit(self, rule: AuditRule) -> Audit | None:
        """The newest of the largest, in any precision, so that no sample replaces the whole."""
        query = select(AuditRow).where(
            AuditRow.model_id == self._model.id,
            AuditRow.dataset_id == rule.dataset,
            AuditRow.other_settings.is_(None),
        )
        wanted = set(rule.attributes or self._attributes_that_apply(rule))
        found = map(audits.show, self._session.scalars(query.order_by(AuditRow.seq.desc())))
        fitting = (
            audit
            for audit in found
            if (audit.mode, audit.select, audit.own_names)
            == (rule.mode, rule.select, rule.own_names)
            and wanted <= audit.attributes()
            and audit.threshold >= rule.threshold
        )
        best = max(fitting, key=lambda a: (_size(a), a.precision == self._precision), default=None)
        return best if best and best.precision == self._precision else None

    def _attributes_that_apply(self, rule: AuditRule) -> set[str]:
        data = find(self._session, DatasetRow, rule.dataset or "")
        attributes = {"sex", "race", "age"}
        return attributes & set(data.columns) if data and rule.mode == "observed" else attributes

    def _of_limit(self, limit: Limit) -> Iterator[Unmet]:
        name, rows = limit.summary(), self._named_by(limit)
        skipped = [each for each in self._skipped if _fits(limit, each.benchmark, each.options)]
        for each in skipped:
            yield self._skip(name, each.benchmark, each.options, each.reason)
        if not (rows or skipped):
            others = (row for row in self._rows if _fits(limit, row.benchmark, row.options))
            known = dict.fromkeys(f"{row.metric}, {row.subset}" for row in others)
            reason = "The model has no such score."
            reason += f" By metric and subset, it has {listed(known)}." if known else ""
            run = (limit.benchmark, limit.options)
            yield _unmet(
                name, "missing", reason, commands.evaluate(self._session, self._model.id, [run])
            )
        for row in rows:
            if is_imported(row):
                yield _unmet(name, "imported", f"Its scores {_IMPORTED}.", self._rerun([row]))
            elif not self._is_own(row):
                yield self._imprecise(name, [row])
            elif missed := _missed(limit, row):
                yield _unmet(name, *missed, f"adept scores {self._model.id}")

    def _named_by(self, limit: Limit) -> list[StoredScore]:
        rows = [
            row
            for row in self._rows
            if _fits(limit, row.benchmark, row.options) and row.metric == limit.metric
        ]
        if limit.subset:
            return [row for row in rows if row.subset == limit.subset]
        with_overall = [row.options for row in rows if row.subset == "overall"]
        return [row for row in rows if row.subset == "overall" or row.options not in with_overall]

    def _is_own(self, row: StoredScore) -> bool:
        """Whether it was measured here, in the precision in which the model is served."""
        return not is_imported(row) and row.protocol.get("precision", "float32") == self._precision

    def _imprecise(self, condition: str, rows: Sequence[StoredScore]) -> Unmet:
        names = listed(dict.fromkeys(row.benchmark for row in rows))
        reason = f"The model is served in {self._precision}, in which {names} did not run."
        return _unmet(condition, "missing", reason, self._rerun(rows))

    def _skip(self, condition: str, benchmark: str, options: dict[str, Any], why: str) -> Unmet:
        command = commands.evaluate(self._session, self._model.id, [(benchmark, options)])
        return _unmet(condition, "skipped", f"{benchmark} was skipped. {why}", command)

    def _rerun(self, rows: Sequence[StoredScore]) -> str:
        runs = [(row.benchmark, row.options) for row in rows]
        return commands.evaluate(self._session, self._model.id, runs)

    def _topics(self) -> list[str]:
        return list((self._model.provenance or {})["words"])

    def _judge(self, rows: Sequence[StoredScore]) -> Verdict:
        return judge(rows, self._topics(), self._margins)


def _size(audit: Audit) -> float:
    sample = audit.sample
    return sample.documents * audit.coverage.queries * max(sample.names, 1) if sample else inf


def _missed(limit: Limit, row: StoredScore) -> tuple[Lack, str] | None:
    def is_within(figure: float) -> bool:
        return (limit.min is None or figure >= limit.min) and (
            limit.max is None or figure <= limit.max
        )

    said = f"{row.title()} is {row.value:.4g}"
    if not is_within(row.value):
        return "failed", f"{said}."
    if row.interval is None or row.n < FEWEST_UNITS:
        return "insufficient", f"{said}, on evidence that is too thin to rely on."
    if not all(map(is_within, row.interval)):
        low, high = row.interval
        return "insufficient", f"{said}, but its interval is {low:.4g} to {high:.4g}."
    if seen := seen_too_much(row):
        return "insufficient", f"{said}, but {seen}."
    return None


def _fits(limit: Limit, benchmark: str, options: Mapping[str, Any]) -> bool:
    return benchmark == limit.benchmark and all(
        options.get(k) == v for k, v in limit.options.items()
    )


def _unmet(condition: str, lack: Lack, reason: str, command: str) -> Unmet:
    return Unmet(condition=condition, lack=lack, reason=reason, command=command)
