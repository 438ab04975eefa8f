"""An experiment: a trace, a problem, and the rules under which strategies meet them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sims.replay.sampling import EndlessSample, Sample, Shuffler
from sims.replay.t_race import TRace
from sims.replay.truth import Truth
from sims.trace import Trace
from strategies import (
    InputError,
    Problem,
    Strategy,
    check_bound,
    create_strategy,
    load_strategy,
    strategy_names,
)
from strategies.criteria import Floats

_USUAL_ORDER = ("race", "psp", "ucb1", "lucb", "thompson", "uniform", "top-two")


@dataclass(frozen=True, eq=False)
class Experiment:
    """By default each run shuffles the trace and draws its clips without replacement.

    `resample` draws them with replacement, without end. `arrivals` feeds them in the trace's own
    order, as a daemon would meet them; `removals` old clips then leave for each that arrives, and
    the daemon has `restarts`. `options` go to those strategies that take them.
    """

    trace: Trace
    problem: Problem
    resample: bool = False
    arrivals: bool = False
    max_measurements: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    removals: float = 0.0
    restarts: int = 0

    def __post_init__(self) -> None:
        if self.resample and self.arrivals:
            raise InputError("--arrivals keeps the trace's order and --resample does not; use one")
        if (self.removals or self.restarts) and not self.arrivals:
            raise InputError("--removals and --restarts belong to a daemon's life; add --arrivals")
        if not 0 <= self.removals < 1:
            raise InputError(f"--removals is at least 0 and less than 1, not {self.removals:g}")

    @cached_property
    def values(self) -> Floats:
        """The problem's criteria, with the axes (clip, codec, criterion)."""
        return np.ascontiguousarray(self.problem.values(self.trace.columns))

    @cached_property
    def truth(self) -> Truth:
        return Truth(self.problem, self.values.mean(axis=0))

    @cached_property
    def shuffler(self) -> Shuffler:
        return Shuffler(self.trace.clips)

    def entry(self, name: str) -> "Experiment":
        """The experiment as a strategy meets it. A name such as `lucb+betting` sets its bound."""
        if not (bound := name.partition("+")[2]):
            return self
        varied = replace(self, options={**self.options, "bound": bound})
        vars(varied).update(values=self.values, truth=self.truth, shuffler=self.shuffler)
        return varied

    def sample(self, seed: int) -> Sample:
        """The clips that every strategy is offered under this seed."""
        if self.resample:
            return EndlessSample(self.values, seed)
        return Sample(self.values, self.shuffler.order(seed))

    def start(self, kind: type[Strategy], pool: int | None, seed: int) -> Strategy:
        return create_strategy(kind, self.problem, pool, seed, **self.options)

    def identify(self, kind: type[Strategy], sample: Sample, seed: int) -> Strategy:
        """A strategy that has been run to its end."""
        strategy = self.start(kind, sample.pool, seed)
        for _ in sample.feed(strategy, self.max_measurements):
            pass
        return strategy


def measuring_strategies(names: Sequence[str] = ()) -> dict[str, type[Strategy]]:
    """The named strategies, or all that are installed. Those for ratings cannot replay a trace.

    A name may also be `t-race`, or end in a bound, as `lucb+betting` does.
    """
    installed = strategy_names()
    usual = [name for name in _USUAL_ORDER if name in installed]
    kinds = {name: _load(name) for name in names or dict.fromkeys(usual + installed)}
    for name in [name for name, kind in kinds.items() if not issubclass(kind, Strategy)]:
        if names:
            raise InputError(f"{name} judges listeners' ratings; use it with `codecrace ratings`")
        del kinds[name]
    return kinds


def line_up(bound: str | None = None) -> dict[str, type[Strategy]]:
    """Every strategy, and the t race. With no `bound`, each also runs with the race's."""
    kinds = measuring_strategies()
    twins = {f"{n}+betting": kind for n, kind in kinds.items() if "betting" in kind.BOUNDS[1:]}
    return kinds | ({} if bound else twins) | {TRace.name: TRace}


def _load(entry: str) -> type[Any]:
    name, _, bound = entry.partition("+")
    kind = TRace if name.strip().lower() == TRace.name else load_strategy(name)
    if check_bound([kind], bound or None):
        raise InputError(f"the bound {bound} does not apply to {name}")
    return kind
