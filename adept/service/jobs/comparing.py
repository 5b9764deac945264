"""A compare job: each method is trained, stored and scored in turn, and then the control."""

import time
from functools import partial

from adept.encoders.model import Model
from adept.errors import AdeptError
from adept.evaluation import comparison
from adept.evaluation.registry import choose_benchmarks
from adept.evaluation.verdict import judge
from adept.faults import explain
from adept.schemas.comparisons import Compared, Comparison
from adept.schemas.scores import Score
from adept.service.jobs import lifecycle
from adept.service.jobs.lease import INTERRUPTIONS
from adept.service.jobs.stages import Stages
from adept.service.resources import debiased_models, scores
from adept.service.storage.tables import JobRow, ModelRow
from adept.text.builtin import chained
from adept.text.exposure import Exposure
from adept.text.split import label
from adept.training.held_out import hold_out


class Comparing(Stages):
    """The job's `result` holds the rows so far, so a later attempt trains none of them again."""

    def work(self) -> int:
        with self.lease.service.database.read() as session:
            earlier = debiased_models.load_training(session, self.job.input_model_id)[0]
        methods, topics = self.plan.methods, list(map(label, chained(earlier, self.plan.words)))
        self._rows = Comparison.model_validate(self.job.result or {}).rows
        for number, (method, params) in enumerate(methods):
            self.report.subject = f"{method} ({number + 1} of {len(methods)}): "
            self.report.tags = {"row": number}
            if number == len(self._rows):
                self._fit(Compared(method=method, params=params))
            if (row := self._rows[number]).model_id and not row.verdict:
                self.score(row.model_id)
                with self.lease.write() as (session, job):
                    found = scores.read(session, row.model_id)
                    self._rows[number] = comparison.with_scores(row, found.scores, found.verdict)
                    self._keep(job)
        if all(row.error for row in self._rows):
            raise AdeptError("all_methods_failed", f"No method ran. {self._rows[0].error}")
        self.report.subject = f"{comparison.CONTROL}: "
        control = self._control()
        verdict = judge(control, topics, self.job.margins or {}) if control else None
        row = comparison.with_scores(Compared(method=comparison.CONTROL), control, verdict)
        result = comparison.conclude([*self._rows[: len(methods)], row], topics)
        with self.lease.write() as (_, job):
            job.result = result.model_dump(mode="json")
        return len(methods)

    def _keep(self, job: JobRow) -> None:
        job.result = Comparison(rows=self._rows).model_dump(mode="json")

    def _fit(self, row: Compared) -> None:
        """One method's failure must not cost the others."""
        try:
            self.train(row.method, row.params, partial(self._stored, row, time.monotonic()))
        except INTERRUPTIONS:
            raise
        except Exception as error:
            self._rows = [each for each in self._rows if each is not row]
            self._rows.append(
                Compared(method=row.method, params=row.params, error=explain(error)[1])
            )
            with self.lease.write() as (session, job):
                lifecycle.drop_checkpoint(session, job)
                lifecycle.warn(job, f"{row.method} failed. {self._rows[-1].error}")
                self._keep(job)

    def _stored(self, row: Compared, began: float, job: JobRow, model: ModelRow) -> None:
        made = {
            "compare_job_id": job.id,
            "compare_row": len(self._rows),
            "margins": job.margins or {},
        }
        model.provenance = (model.provenance or {}) | made
        row.model_id, row.params = model.id, model.params or {}
        row.seconds = round(time.monotonic() - began, 1)
        self._rows.append(row)
        self._keep(job)

    def _control(self) -> list[Score]:
        """Redaction changes what is embedded, so it has no say in a language model's scores."""
        start = debiased_models.load_adapter(self.lease.service, self.job.input_model_id)
        redact = comparison.redaction(hold_out(self.plan.words)[0])
        redacted = Model(self.base, start, self.report, rewrite=redact)
        choices = choose_benchmarks(self.plan.benchmarks, [])
        on_vectors = [choice for choice in choices if choice.needs() == ("pool",)]
        runs = self.run_benchmarks(redacted, on_vectors, Exposure())
        return [score for run in runs for score in run.scores]
