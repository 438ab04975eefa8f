"""The budget's loop, on modelled files whose sizes miss their prediction."""

import numpy as np
import pytest

from stream.model.budget import Budget, Need
from stream.model.codecs import parse_codecs


@pytest.mark.parametrize("seed", range(8))
def test_it_fills_the_budget_and_the_last_files_do_not_pay_for_the_error(seed):
    rng = np.random.default_rng(seed)
    seconds = sorted([*rng.uniform(100, 400, 30), *rng.uniform(3, 10, 30)], reverse=True)
    budget = Budget(round(sum(seconds) * 9000), 4096, {}, 0, parse_codecs("music"))
    budget.share({str(n): Need(1000, length) for n, length in enumerate(seconds)})
    rates = []
    for name, length in ((str(n), length) for n, length in enumerate(seconds)):
        ratio = rng.normal(1.1, 0.03) if length > 10 else rng.normal(1.2, 0.1)
        while True:
            kbps = budget.start(name, budget.probed).level
            if budget.accepts(name, size := round(1000 + 125 * kbps * length * ratio)):
                break
        budget.admit(name, name, size, [])
        rates.append(kbps)
    assert 0.98 <= budget.used / budget.limit <= 1
    assert min(rates) >= 0.85 * np.median(rates[:30])
