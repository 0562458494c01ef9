"""One call of a strategy, and what came of it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import isawaitable
from typing import Any, Self

from comity_contracts.query import Query
from comity_contracts.strategy import Strategy


class Turn:
    def __init__(self, strategy: Strategy, query: dict[str, Any], timeout_s: float) -> None:
        self.strategy, self._query, self.timeout_s = strategy, query, timeout_s
        self.answer: object = None
        self.error: Exception | None = None
        self.is_in_time = False

    @contextmanager
    def timed(self) -> Iterator[Query]:
        """For the block that gets the answer. Each turn has the whole timeout to itself."""
        deadline = now() + int(1000 * self.timeout_s)
        self.query = Query.model_validate(self._query | {"deadline": deadline})
        started = time.monotonic()
        try:
            yield self.query
        except Exception as error:
            self.error = error
        self.is_in_time = time.monotonic() - started < self.timeout_s

    def consult(self) -> Self:
        """Blocks until there is an answer, or an async strategy runs out of time."""
        with self.timed() as query:
            self.answer = self.strategy(query)
            if isawaitable(self.answer):
                from comity.runtime.side_loop import run_aside  # asyncio is slow to import

                self.answer = run_aside(self.answer, self.timeout_s)
        return self


def now() -> int:
    return time.time_ns() // 1_000_000
