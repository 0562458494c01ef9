"""Posting an agent's replies. The gateway answers each with the coordinator's verdict."""

import asyncio

from comity.agent.handlers import Handlers, Reply, decline
from comity.agent.http.spelling import unambiguous
from comity.errors import Refused
from comity.gateway_client.connection import REQUESTS_AT_ONCE, Connection, Invalid, path_of
from comity.mandates.mandate import Objection
from comity_contracts.events import DraftEvent, InboxEvent, Invitation, Refusal
from comity_contracts.limits import MAX_REFUSED_ANSWERS
from comity_contracts.model import validate

_UNQUOTED = "the gateway finds a fault in it, whose text could quote the playbook"


class Replies:
    def __init__(self, connection: Connection, handlers: Handlers) -> None:
        self._connection, self._handlers = connection, handlers
        self._joins = asyncio.Semaphore(REQUESTS_AT_ONCE // 2)
        """So that a flood of invitations keeps no query waiting."""

    async def post(self, event: InboxEvent, reply: Reply) -> DraftEvent | None:
        """Gives a draft again if its answer was refused, as the coordinator does over Kafka."""
        try:
            if isinstance(event, Invitation):
                async with self._joins:
                    await self._join_or_decline(event, reply)
            else:
                await self._post(event, reply)
        except Refused as refusal:
            self.refused(event.negotiation, refusal)
            may_mend = refusal.code in ("invalid", "too_large")
            if may_mend and isinstance(event, DraftEvent) and event.refusals < MAX_REFUSED_ANSWERS:
                update = {"refusal": str(refusal), "refusals": event.refusals + 1}
                return event.model_copy(update=update)
        return None

    def refused(self, negotiation: str, refusal: Refused) -> None:
        cause = _UNQUOTED if isinstance(refusal, Invalid) else str(refusal)
        fields = {"negotiation": negotiation, "code": refusal.code, "cause": cause}
        self._handlers.refused(validate(Refusal, fields))

    async def _join_or_decline(self, invitation: Invitation, reply: Reply) -> None:
        """A gateway's invitation tells only its own limit on a playbook, and not the deal's."""
        try:
            await self._post(invitation, reply)
        except Refused as refusal:
            if refusal.code != "too_large":
                raise
            objection = Objection("playbook too large", str(refusal))
            await self._post(invitation, decline(invitation, objection))

    async def _post(self, event: InboxEvent, reply: Reply) -> None:
        type, fields = reply[0], unambiguous(event, reply[1])
        if type == "join":  # a gateway's default is the other one
            fields = {"strategy": "manual"} | fields
        step = "/proposals" if type == "propose" else f"/{type}"
        await self._connection.request("POST", path_of(event.negotiation, step), fields or None)
