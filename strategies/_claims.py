"""The race's evidence: every codec's scores so far, and a bet on each claim about them.

The bets share δ so that a false certificate has probability at most δ. Call a codec bad if
certifying it would be wrong. Each bad codec has a false claim that its certificate needs: that it
meets a constraint to within the slack, or else that it is within ε of the best feasible codec.
The one way round is to show that the best codec breaks a constraint, also a false claim.

Each codec holds some capital, and each bet in its favour is funded with all of it. Add up

- the wealth of that one false claim, for each bad codec;
- the capital of each other codec, and the capital in reserve;
- the wealth of the claims that the best codec breaks a constraint.

This sum starts at δ or less. As clips are drawn it cannot be expected to grow, since only false
claims are bet on. Moving capital leaves it as it is, provided that a move comes before the next
clip is seen and leaves no capital or wealth negative. An error needs one of its terms to reach 1,
so by Ville's inequality its probability is at most δ.

Most of the capital can therefore follow the leader, where a union bound would leave it 1/K.

With a known loss, a codec is first measured when those below it are out, on clips that they have
seen. It may still get an advance at an early clip, if that is decided by the clips before it alone.
The move is then the one that would have been made had all codecs been measured together.
"""

from strategies._scores import Scores
from strategies.bounds.betting import Bet
from strategies.problem import Problem

# The part of δ for showing that codecs break constraints, where there are any.
_BREAKING = 0.5
# The part of the rest that stays spread over all codecs, for one that takes the lead late.
_SPREAD = 0.2
# With a known loss: the reserve's part for advances, and the part of what is left that each takes.
_ADVANCES, _ADVANCE = 0.8, 0.8


class Case:
    """The open claims that stand between one codec and a certificate."""

    def __init__(self, capital: float, meets: dict[int, Bet], within: dict[int, Bet]) -> None:
        self.capital = capital
        self.meets = meets
        """That it meets a constraint to within the slack, by the index of that score."""
        self.within = within
        """That it is within ε of a rival, by rival."""

    @property
    def bets(self) -> list[Bet]:
        return [*self.meets.values(), *self.within.values()]

    def fund(self, amount: float) -> None:
        self.capital += amount
        for bet in self.bets:
            bet.fund(amount)


class Claims:
    """Each codec is recorded on a prefix of the sample order. A silent clip is worth 0 to a bet."""

    def __init__(self, problem: Problem, pool: int | None) -> None:
        codecs, limits = len(problem.codecs), len(problem.constraints)
        self._pool = pool
        self.scores = scores = Scores(problem)
        self.rows: list[list[list[float]]] = [[] for _ in range(codecs)]
        """The scores of each codec, by place. They are empty for a silent clip."""
        breaking = problem.delta * _BREAKING if limits else 0.0
        self.breaks = [
            [Bet(low[j] - scores.ties[j], breaking / limits, pool) for j in range(1, limits + 1)]
            for low in scores.low
        ]
        self.broken = [any(bet.won for bet in bets) for bets in self.breaks]
        self._endowment = (problem.delta - breaking) * _SPREAD / codecs
        self._reserve = (problem.delta - breaking) * (1 - _SPREAD)
        self._advances = self._reserve * _ADVANCES if scores.loss_known else 0.0
        self._reserve -= self._advances
        self._backed: int | None = None
        self._cases: dict[int, Case] = {}

    def record(self, codec: int, values: list[float] | None) -> None:
        """Take a codec's result on its next clip, or None for silence."""
        row = [] if values is None else self.scores(values)
        self.rows[codec].append(row)
        for j, bet in enumerate(self.breaks[codec], 1):
            bet.observe(row[j] - self.scores.ties[j] if row else 0.0)
            self.broken[codec] |= bet.won

    def case(self, codec: int) -> Case:
        """The codec's case, with every result so far taken in, and the won claims dropped."""
        case, rows = self._cases.get(codec) or self._open(codec), self.rows[codec]
        for j, bet in list(case.meets.items()):
            margin = self._margin(j)
            while bet.seen < len(rows) and not bet.won:
                row = rows[bet.seen]
                bet.observe(margin - row[j] if row else 0.0)
            if bet.won:
                del case.meets[j]
        margin = self._margin(0)
        for rival, bet in list(case.within.items()):
            theirs = self.rows[rival]
            while bet.seen < len(rows) and bet.seen < len(theirs) and not bet.won:
                row, other = rows[bet.seen], theirs[bet.seen]
                bet.observe(margin - row[0] + other[0] if row and other else 0.0)
            if bet.won or self.broken[rival]:
                del case.within[rival]
        return case

    def back(self, codec: int | None) -> None:
        """Move the free capital to `codec`, just before the first measurement of a new clip.

        The codec and all of its open rivals must have been recorded on every earlier clip, and
        must now be measured on this one.
        """
        if codec == self._backed:
            return
        if self._backed is not None:
            case = self.case(self._backed)
            poorest = min([case.capital, *(bet.wealth for bet in case.bets)])
            if (refund := poorest * (1 - self._endowment / case.capital)) > 0:
                case.fund(-refund)
                self._reserve += refund
        if codec is not None:
            self.case(codec).fund(self._reserve)
            self._reserve = 0.0
        self._backed = codec

    def advance(self, codec: int) -> None:
        """Fund a codec on clips that others have been measured on already.

        Who gets an advance, and in which order, must depend only on the clips before this one.
        """
        self.case(codec).fund(amount := self._advances * _ADVANCE)
        self._advances -= amount

    def _margin(self, score: int) -> float:
        return self.scores.margins[score] + self.scores.ties[score]

    def _open(self, codec: int) -> Case:
        high, capital, pool = self.scores.high[codec], self._endowment, self._pool
        self._cases[codec] = Case(
            capital,
            meets={j: Bet(self._margin(j) - high[j], capital, pool) for j in range(1, len(high))},
            within={
                rival: Bet(self._margin(0) - high[0] + low[0], capital, pool)
                for rival, low in enumerate(self.scores.low)
                if rival != codec
            },
        )
        return self._cases[codec]
