"""A guarantee needs each value's range beforehand. A size or a time can pass it, and is capped."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from strategies import Problem, Verdict
from stream.model.status import Measurement


class Capped:
    """Counts a race's capped measurements, and withdraws any claim that they could falsify."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._cells: Counter[tuple[int, int]] = Counter()
        self._count = 0

    def add(self, measurements: Iterable[Measurement]) -> None:
        problem = self._problem
        for _, codec, values in measurements:
            k = problem.codecs.index(codec.name)
            over = [
                (k, c)
                for c, criterion in enumerate(problem.criteria)
                if values.get(criterion.name, criterion.low) > problem.high[k, c]
            ]
            self._cells.update(over)
            self._count += bool(over)

    def qualify(self, verdict: Verdict) -> Verdict:
        """A cap lowers a value. That flatters a winner if less is better, else wrongs a rival."""
        problem = self._problem
        details = {**verdict.details, "capped": self._count}
        if verdict.status not in ("certified", "infeasible"):
            return replace(verdict, details=details)
        forms = (problem.loss, *problem.constraints)
        for k, c in self._cells:
            codec, name = problem.codecs[k], problem.criteria[c].name
            if any(form.weights[c] * (1 if codec == verdict.codec else -1) > 0 for form in forms):
                details["withheld"] = (
                    f"{codec} passed the ceiling of {problem.high[k, c]:g} on {name}, so its true "
                    "mean cannot be bounded; --quality needs no such ceiling"
                )
                return replace(verdict, status="insufficient", details=details)
        return replace(verdict, details=details)
