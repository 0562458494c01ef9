"""Strategies: functions from a query to the offers that answer it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from comity_contracts.commands import Propose
from comity_contracts.dates import date_as_text
from comity_contracts.model import validate
from comity_contracts.query import Query, Range

Answer = Mapping[str, tuple[Any, Any]]
Strategy = Callable[[Query], Answer | Awaitable[Answer]]


class Withdraw(Exception):
    """Raised by a strategy to leave the negotiation, which then ends with no deal."""


def concede(query: Query) -> dict[str, Range[Any]]:
    """The built-in strategy: the suggested range, cut down to the party's limits and reach."""
    return {ask.clause: ask.built_in for ask in query.asks}


def proposal_for(query: Query, answer: object) -> Propose:
    """Raises `BadInput` unless the answer maps clauses to pairs of values."""
    if isinstance(answer, Mapping):
        answer = {
            clause: list(map(date_as_text, ends)) if isinstance(ends, tuple | list) else ends
            for clause, ends in answer.items()
        }
    return validate(Propose, {"party": query.party, "round": query.round, "offers": answer})
