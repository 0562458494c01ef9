"""One call of a strategy or an approval function, and what came of it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import isawaitable
from typing import Any, Self

from comity_contracts.approval import Draft
from comity_contracts.query import Query


class Turn:
    def __init__(
        self,
        function: Callable[[Any], object],
        model: type[Query | Draft],
        fields: dict[str, Any],
        timeout_s: float,
    ) -> None:
        self.function, self._model, self._fields, self.timeout_s = (
            function,
            model,
            fields,
            timeout_s,
        )
        self.answer: object = None
        self.error: Exception | None = None
        self.is_in_time = False

    @contextmanager
    def timed(self) -> Iterator[Query | Draft]:
        """For the block that gets the answer. Each turn has the whole timeout to itself."""
        deadline = now() + int(1000 * self.timeout_s)
        self.question = self._model.model_validate(self._fields | {"deadline": deadline})
        started = time.monotonic()
        try:
            yield self.question
        except Exception as error:
            self.error = error
        self.is_in_time = time.monotonic() - started < self.timeout_s

    def consult(self) -> Self:
        """Blocks until there is an answer, or an async function runs out of time."""
        with self.timed() as question:
            self.answer = self.function(question)
            if isawaitable(self.answer):
                from comity.runtime.side_loop import run_aside  # asyncio is slow to import

                self.answer = run_aside(self.answer, self.timeout_s)
        return self


def now() -> int:
    return time.time_ns() // 1_000_000
