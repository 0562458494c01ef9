"""An agent's connection to a gateway. The token says who it is."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from typing import Any

from comity.agent.handlers import Reply
from comity.agent.http.inbox import Inbox, Message
from comity.agent.http.replies import Replies
from comity.agent.http.take_over import open_seats, take_over
from comity.agent.http.token_mandate import TokenMandate
from comity.agent.session import Session
from comity.errors import BadInput, BusError, Refused
from comity.gateway_client.connection import Connection, path_of
from comity.gateway_client.settings import GatewayAccess
from comity.mandates.places import Places
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish, until_true
from comity_contracts.events import Invitation
from comity_contracts.problems import quoted

log = get_logger("comity.agent")


class HttpTransport:
    def __init__(self, access: GatewayAccess, name: str | None, *, has_playbook: bool) -> None:
        self._access, self._name, self._has_playbook = access, name, has_playbook
        self._reading: _Reading | None = None

    async def prepare(self) -> str:
        async with Connection(self._access) as connection:
            caller = await connection.caller()
        if not (agent := caller.get("agent")):
            raise BadInput.at(("token",), "is the operator's, who plays no party; use an agent's")
        if self._name not in (None, agent):
            raise BadInput.at(("name",), f"the token is for the agent {quoted(agent)}")
        if self._has_playbook and caller.get("mandate"):
            cause = "leave it out, as the token is tied to a mandate that has one"
            raise BadInput.at(("playbook",), cause)
        if not (self._has_playbook or caller.get("mandate")):
            raise BadInput.at(("playbook",), "is needed, as the token is tied to no mandate")
        self._name = str(agent)
        return self._name

    async def named_places(self, mandate: str) -> Places:
        raise BadInput.at(
            ("mandate",),
            "names a count in Kafka, which a gateway's caller cannot reach. For a count that "
            "lasts, ask the operator for a token from `comity token NAME --mandate FILE`",
        )

    async def read(self, session: Session, ready: Callable[[], object]) -> str:
        def caught_up() -> None:
            ready()
            log.info("ready", agent=self._name, gateway=self._access.gateway)

        # With a link and no secret, a query has no positions, and the issuer could answer it too.
        secret = secrets.token_hex(32) if session.handlers.strategy else None
        async with Connection(self._access, secret) as connection:
            self._reading = reading = _Reading(connection, session, self._has_playbook)
            try:
                return await reading.run(caught_up)
            except Refused as refusal:
                raise BusError(f"cannot use the gateway at {connection.url}: {refusal}") from None
            finally:
                self._reading = None

    async def until_handled(self, *, closings_only: bool = False) -> None:
        if self._reading:
            await self._reading.until_handled(closings_only)

    async def withdraw(self, negotiation: str) -> bool:
        if self._reading is None:
            raise BusError(f"the agent {quoted(self._name or '')} is not running")
        return await self._reading.withdraw(negotiation)


class _Reading:
    """The parts of one run, and the replies that are on their way."""

    def __init__(self, connection: Connection, session: Session, has_playbook: bool) -> None:
        self._connection, self._counting = connection, session.handlers.counting
        self._mandate = None if has_playbook else TokenMandate(connection)
        closed = self._mandate.closed if self._mandate else lambda: None
        self._inbox = Inbox(connection, session, self._send, closed)
        self._replies = Replies(connection, session.handlers)
        self._sending: set[asyncio.Task[None]] = set()
        self._failure: asyncio.Queue[BaseException] = asyncio.Queue()
        self._ended = asyncio.Event()

    async def run(self, caught_up: Callable[[], object]) -> str:
        connection, counting, inbox = self._connection, self._counting, self._inbox

        async def count() -> str:
            await inbox.caught_up.wait()
            if counting and counting.must_take_over:
                await take_over(connection, counting, seats, [*inbox.unhandled])
            caught_up()
            if self._mandate:
                why = await self._mandate.until_used()
                self._mandate.closed()  # so that the invitations which wait are declined now
                await self.until_handled(False)
                return why
            await (counting.run() if counting else self._ended.wait())
            return ""

        async def fail_with_a_reply() -> None:
            raise await self._failure.get()

        try:
            seats = await open_seats(connection) if counting and counting.must_take_over else {}
            return str(await first_to_finish(inbox.run(), count(), fail_with_a_reply()))
        finally:
            self._ended.set()
            for task in self._sending:
                task.cancel()
            await asyncio.gather(*self._sending, return_exceptions=True)

    async def until_handled(self, closings_only: bool) -> None:
        await until_true(lambda: self._inbox.is_empty(closings_only=closings_only))

    async def withdraw(self, negotiation: str) -> bool:
        async def cut_off() -> None:
            await self._ended.wait()
            raise BusError("the agent stopped; the withdrawal may be unsent")

        async def post() -> bool:
            path, request = path_of(negotiation), self._connection.request
            try:
                if (await request("GET", path)).data["status"] != "open":
                    return False
                await request("POST", f"{path}/withdraw")
            except Refused as refusal:
                if refusal.code == "unknown":
                    return False
                self._replies.refused(negotiation, refusal)
            return True

        return bool(await first_to_finish(post(), cut_off()))

    def _send(self, message: Message, reply: Reply) -> None:
        if not self._ended.is_set():
            self._begin(self._post(message, reply))

    async def _post(self, message: Message, reply: Reply | None) -> None:
        event = message.event
        if self._mandate and isinstance(event, Invitation):
            try:
                reply = await self._mandate.join(event)
            except Refused as refusal:
                self._replies.refused(event.negotiation, refusal)
                reply = None
        if reply and (again := await self._replies.post(event, reply)):
            self._inbox.hand_over_again(message, again)
        else:
            message.done()

    def _begin(self, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._sending.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._failure.put_nowait(error)

        self._sending.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)
