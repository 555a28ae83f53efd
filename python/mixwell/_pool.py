"""Evaluations by the workers of a user's pool."""

from __future__ import annotations

import pickle
import traceback
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._errors import InputError, RunError
from ._targets import Quiet

if TYPE_CHECKING:
    from ._functions import Functions, Keep
    from ._types import Pool

    # A point's bytes, and whether its gradient is wanted.
    Task = tuple[bytes, bool]


class WorkerTraceback(Exception):
    """Shows, as the cause of an exception, where in a worker it was raised."""


class Failure(NamedTuple):
    """An exception comes back as a value, since a search may pass over it."""

    error: Exception
    trace: str

    @staticmethod
    def of(error: Exception) -> Failure:
        trace = "".join(traceback.format_exception(error))
        try:
            # Some pools hang on a result that they cannot read back.
            pickle.loads(pickle.dumps(error))
        except Exception:
            error = RunError(f"the function raised {error!r}")
        return Failure(error, trace)

    def exception(self) -> Exception:
        if self.error.__traceback__ is None:
            self.error.__cause__ = WorkerTraceback("\n" + self.trace)
        return self.error


class Job(NamedTuple):
    """What a worker is sent, and calls."""

    functions: Functions

    def __call__(self, task: Task) -> tuple[Any, bytes | None] | Failure:
        derived: dict[bytes, bytes] = {}
        try:
            record = self.functions.record(derived.__setitem__)
            with Quiet(True):
                return _core.call_density(record, *task), derived.get(task[0])
        except Exception as error:
            return Failure.of(error)


class Rounds:
    """Takes a run's rounds of evaluations to a pool."""

    def __init__(self, pool: Pool, functions: Functions, keep: Keep) -> None:
        if not callable(getattr(pool, "map", None)):
            raise InputError(
                f"a pool needs a method map, as multiprocessing.Pool() has; {pool!r} has none"
            )
        self.pool, self.job, self.keep = pool, Job(functions), keep
        self.failure: Exception | None = None

    def __call__(self, tasks: list[Task]) -> list[Any]:
        try:
            answers = list(zip(tasks, self.pool.map(self.job, tasks), strict=True))
        except Exception as error:
            # It says nothing of the target, so the run ends as after Ctrl-C, with all that it has.
            self.failure = error
            raise KeyboardInterrupt from None
        outcomes: list[Any] = []
        for (point, _), answer in answers:
            if isinstance(answer, Failure):
                outcomes.append(answer.exception())
                continue
            outcome, derived = answer
            outcomes.append(outcome)
            if derived is not None:
                self.keep(point, derived)
        return outcomes

    def error(self) -> RunError | None:
        """What ended the run, if the pool itself did."""
        if self.failure is None:
            return None
        message = f"the pool failed with {self.failure!r}"
        # Python 3.12 says only "Can't get local object".
        if "pickle" in message.lower() or "local object" in message:
            message += (
                ". Its workers need a function that is defined at the top level of a module, and "
                "args and kwargs that can be pickled"
            )
        error = RunError(message)
        error.__cause__ = self.failure
        return error
