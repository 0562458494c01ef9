"""Counting what an earlier start of the agent has left unfinished, from a gateway's lists."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from comity.agent.counting import Counting
from comity.errors import Refused
from comity.gateway_client.connection import Connection, path_of
from comity_contracts.events import Invitation
from comity_contracts.model import validate

_FROM_DETAIL = "party", "deal", "agents", "tender", "candidates"


async def open_seats(connection: Connection) -> dict[str, bool]:
    """By negotiation, whether the agent has answered its invitation."""
    seats: dict[str, bool] = {}
    after = ""
    while True:
        page = (await connection.request("GET", f"/negotiations?status=open&limit=200{after}")).data
        seats |= {e["id"]: e.get("owes") != "join" for e in page["negotiations"] if "party" in e}
        if "next" not in page:
            return seats
        after = f"&after={page['next']}"


async def take_over(
    connection: Connection, counting: Counting, seats: dict[str, bool], closed: Iterable[str]
) -> None:
    """`seats` must be from before the inbox began, so that none has closed unseen in between."""

    async def count(negotiation: str) -> None:
        with suppress(Refused):  # it has been erased
            detail = (await connection.request("GET", path_of(negotiation))).data
            times = {"deadline": detail["opened_at"], "timeout_ms": 0}
            seat = {"negotiation": negotiation, "ticket": "", "partition": 0, **times}
            known = {name: detail[name] for name in _FROM_DETAIL if name in detail}
            invitation = validate(Invitation, seat | known | {"playbook_budget_bytes": 0})
            counting.take_over(invitation, is_late=True)

    counting.places.maybe_joined.update((negotiation, counting.agent) for negotiation in seats)
    late = {negotiation for negotiation, has_answered in seats.items() if has_answered}
    await asyncio.gather(*map(count, late.union(closed)))
