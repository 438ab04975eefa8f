"""Puts steps in an order in which each output is read before it is replaced."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from stream.mirror.steps import Chain, Step
from stream.model.outputs import Output

ASIDE = "/aside/"
"""What the target of a file that was set aside starts with. No real target can."""

Key = Callable[[str], str]


def real_target(output: Output) -> str:
    """Where an output lies before any step has run."""
    return output.target.removeprefix(ASIDE)


def chains(steps: Sequence[Step], key: Key) -> list[Chain]:
    """Group the steps that share a file, and order each group. Equal keys are one file."""
    return [_ordered(group, key) for group in _groups(steps, key)]


def _files(step: Step, key: Key) -> Iterator[str]:
    """All that a step touches. A follower shares its leader's name."""
    yield f"/{step.follows or step.name}"
    yield from map(key, [step.target, *step.blockers])
    yield from (key(output.target) for output in (step.base, *step.removes) if output)


def _groups(steps: Sequence[Step], key: Key) -> Iterator[list[Step]]:
    touching = defaultdict(list)
    for number, step in enumerate(steps):
        for file in _files(step, key):
            touching[file].append(number)
    grouped: set[int] = set()
    for first in range(len(steps)):
        group, reached = [], [first]
        while reached:
            number = reached.pop()
            if number not in grouped:
                grouped.add(number)
                group.append(number)
                for file in _files(steps[number], key):
                    reached += touching.pop(file, [])
        if group:
            yield [steps[number] for number in sorted(group)]


def _ordered(steps: list[Step], key: Key) -> Chain:
    """Where steps wait for each other in a ring, as in a swap, one file is set aside first."""
    first: list[Step] = []
    while True:
        try:
            order = TopologicalSorter(_earlier(steps, key)).static_order()
            return first + [steps[number] for number in order]
        except CycleError as error:
            bases = (steps[number].base for number in error.args[1])
            base = next(base for base in bases if base and not base.target.startswith(ASIDE))
            aside = base._replace(target=ASIDE + base.target)
            first.append(Step("set aside", base.source, aside.target, "it is in a swap", base=base))
            steps = [_from_aside(step, base, aside) for step in steps]


def _earlier(steps: list[Step], key: Key) -> dict[int, set[int]]:
    """For each step, those that must come before it."""
    readers = defaultdict(set)
    for number, step in enumerate(steps):
        if step.base:
            readers[key(step.base.target)].add(number)
    numbers = {step.name: number for number, step in enumerate(steps)}
    earlier: dict[int, set[int]] = {}
    for number, step in enumerate(steps):
        ended = [step.target, *(output.target for output in step.removes)]
        earlier[number] = {n for target in ended for n in readers[key(target)] if n != number}
        for target in step.blockers:
            earlier[number] |= readers[key(target)]
        if step.follows:
            earlier[number].add(numbers[step.follows])
    return earlier


def _from_aside(step: Step, base: Output, aside: Output) -> Step:
    if step.base is None or step.base.target != base.target:
        return step
    removes = tuple(aside if each.target == base.target else each for each in step.removes)
    return replace(step, base=aside, removes=removes)
