"""Joining with a token that is tied to a mandate. The gateway has the playbook and the count."""

import asyncio
from contextlib import suppress
from weakref import WeakValueDictionary

from comity.agent.handlers import Reply, decline
from comity.errors import Refused
from comity.gateway_client.connection import Connection, path_of
from comity.mandates.mandate import MANDATE_USED
from comity.runtime.logs import get_logger
from comity_contracts.events import Invitation

log = get_logger("comity.agent")

_ASK_AGAIN_S = 30
"""Only a closing frees a place, but the instance that is asked may trail the one that sent it."""


class TokenMandate:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._next_closing = connection, asyncio.Event()
        self._turns: WeakValueDictionary[frozenset[tuple[str, str]], asyncio.Lock]
        self._turns = WeakValueDictionary()

    def closed(self) -> None:
        self._next_closing.set()
        self._next_closing = asyncio.Event()

    async def join(self, invitation: Invitation) -> Reply | None:
        """Gives a decline if the mandate is used. Those with the same players wait in line."""
        path = path_of(invitation.negotiation, "/join")
        async with self._turns.setdefault(frozenset(invitation.players()), asyncio.Lock()):
            while True:
                closing = self._next_closing
                try:
                    await self._connection.request("POST", path, {})
                except Refused as refusal:
                    if refusal.code == "forbidden":
                        return decline(invitation, MANDATE_USED)
                    if refusal.code != "conflict":
                        raise
                    log.debug("waiting", negotiation=invitation.negotiation, cause=str(refusal))
                else:
                    log.info("joined", negotiation=invitation.negotiation, party=invitation.party)
                    return None
                with suppress(TimeoutError):
                    await asyncio.wait_for(closing.wait(), _ASK_AGAIN_S)

    async def until_used(self) -> str:
        while True:
            closing = self._next_closing
            if why := (await self._connection.request("GET", "/mandate")).data.get("used"):
                return str(why)
            await closing.wait()
