"""Work that takes several passes, written as a generator that asks for one pass at a time::

    def spread(field):
        (mean,) = yield from ask(Mean(field))
        (deviation,) = yield from ask(Deviation(field, mean.value))
        return deviation.value

`together` advances many such generators in step, so that they share their passes.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Hashable, Iterable
from typing import Any, TypeVar, cast

from lupa_dist.engine.faults import raise_if_fault
from lupa_dist.engine.job import Failure
from lupa_dist.errors import ErrorEjecucion
from lupa_dist.planner.tasks import Task

T = TypeVar("T")
U = TypeVar("U")
Steps = Generator[list[Task[Any]], list[Any], T]
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class TaskFailed(ErrorEjecucion):
    def __init__(self, failure: Failure) -> None:
        super().__init__(f"A step raised {failure.error}. Set LUPA_DEBUG=1 to see it; its text may quote data.")
        self.failure = failure


def failure_of(error: Exception) -> Failure:
    """Record an error so that the rest of the run survives, unless the run is at fault or `LUPA_DEBUG` is set."""
    if isinstance(error, TaskFailed):
        return error.failure
    raise_if_fault(error)
    if os.environ.get("LUPA_DEBUG"):
        raise error
    return Failure(type(error).__name__)


def attempt(function: Callable[[U], T], argument: U) -> T | Failure:
    """The function's result, or a `Failure` where it raised."""
    try:
        return function(argument)
    except Exception as error:
        return failure_of(error)


def ask(*tasks: Task[Any]) -> Steps[list[Any]]:
    """The states of the tasks, after one pass. Raises `TaskFailed` if one of them failed."""
    states = (yield list(tasks)) if tasks else []
    for state in states:
        if isinstance(state, Failure):
            raise TaskFailed(state)
    return states


def done(result: T) -> Steps[T]:
    """Steps that need no pass."""
    yield from ()
    return result


def drive(steps: Steps[T], run_pass: Callable[[list[Task[Any]]], list[Any]]) -> T:
    """The result of the steps, with each of their passes run by a function."""
    answer: Any = None
    while True:
        try:
            tasks = steps.send(answer)
        except StopIteration as stop:
            return cast(T, stop.value)
        answer = run_pass(tasks)


def intercepted(steps: Steps[T], change: Callable[[list[Task[Any]]], list[Task[Any]] | None]) -> Steps[T | None]:
    """The same steps, with the tasks of each pass handed to `change` first. If it gives None, so do they."""
    answer: Any = None
    while True:
        try:
            tasks = steps.send(answer)
        except StopIteration as stop:
            return cast(T, stop.value)
        if (changed := change(tasks)) is None:
            return None
        answer = yield changed


def together(many: Iterable[Steps[T]], each: Mapper = map) -> Steps[list[T | Failure]]:
    """The result of each generator, or a `Failure` where it raised. `each` advances them, and may do so in threads."""
    running: dict[int, Steps[T]] = dict(enumerate(many))
    results: dict[int, T | Failure] = {}
    answers: dict[int, Any] = dict.fromkeys(running)

    def advance(number: int) -> list[Task[Any]] | None:
        try:
            return running[number].send(answers[number])
        except StopIteration as stop:
            results[number] = stop.value
        except Exception as error:
            results[number] = failure_of(error)
        return None

    while True:
        sent = zip(answers, each(advance, answers), strict=True)
        asked = {number: tasks for number, tasks in sent if tasks is not None}
        if not asked:
            return [results[number] for number in running]
        states = iter((yield [task for tasks in asked.values() for task in tasks]))
        answers = {number: [next(states) for _ in tasks] for number, tasks in asked.items()}


def all_of(many: Iterable[Steps[T]], each: Mapper = map) -> Steps[list[T]]:
    """Like `together`, but it raises `TaskFailed` if any of them failed."""
    results = yield from together(many, each)
    for result in results:
        if isinstance(result, Failure):
            raise TaskFailed(result)
    return cast(list[T], results)


def both(first: Steps[T], second: Steps[U]) -> Steps[tuple[T, U]]:
    pair: list[Steps[Any]] = [first, second]
    one, other = yield from all_of(pair)
    return one, other


class Memoised:
    def __init__(self) -> None:
        self._memo: dict[Hashable, Any] = {}

    def once(self, key: Hashable, steps: Steps[T]) -> Steps[T]:
        """The result of some steps, with no new pass if they have run under this key."""
        if key not in self._memo:
            self._memo[key] = yield from steps
        result: T = self._memo[key]
        return result

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Like `once`, for work that needs no pass. Threads may each compute it, and all get the same one."""
        if key not in self._memo:
            self._memo.setdefault(key, compute())
        result: T = self._memo[key]
        return result
