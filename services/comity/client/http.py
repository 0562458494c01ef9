"""A client's connection to a gateway. One stream brings all agreements, however many it awaits."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from hashlib import sha256
from typing import Any

from msgspec.json import decode

from comity.client.results import Results
from comity.client.transport import Command
from comity.errors import BadInput, BusError, Refused
from comity.gateway_client.connection import Connection, path_of
from comity.gateway_client.settings import GatewayAccess
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Agreement, Receipt
from comity_contracts.model import validate
from comity_contracts.problems import quoted

_PATIENCE_S = 30


class HttpTransport:
    def __init__(self, access: GatewayAccess, results: Results) -> None:
        self._connection, self._results = Connection(access), results

    def __repr__(self) -> str:
        return f"gateway={self._connection.url!r}"

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with self._connection as connection:
            self._sought: asyncio.Queue[str] = asyncio.Queue()
            try:
                async with asyncio.timeout(_PATIENCE_S):
                    self._agent = (await connection.caller()).get("agent")
                    self._stream = agreements(connection, None)
                    await anext(self._stream)
            except TimeoutError:
                raise BusError(self.silence(_PATIENCE_S)) from None
            try:
                yield
            finally:
                await self._stream.aclose()

    async def run(self) -> None:
        await first_to_finish(self._follow(), self._search())

    async def send(self, command: Command) -> Receipt:
        fields = command.fields
        type, id = fields["type"], fields["negotiation"]
        method, path = ("PUT", path_of(id)) if type == "open" else ("POST", path_of(id, f"/{type}"))
        try:
            status, detail = await self._connection.request(
                method,
                path,
                self._body(fields),
                traceparent=command.traceparent,
                give_up_on=["busy"],
            )
        except Refused as refusal:
            refused = {"negotiation": id, "code": refusal.code, "cause": str(refusal)}
            return validate(Receipt, refused)
        receipt = {"negotiation": id, "metadata": detail["metadata"], "opening": detail["opening"]}
        if type == "open":
            repeat = "open" if detail["status"] == "open" else "ended"
            receipt["state"] = "new" if status == 201 else repeat
        elif type == "extend":
            receipt["deadline"] = detail.get("deadline")
        return validate(Receipt, receipt)

    def look_for(self, id: str) -> None:
        self._sought.put_nowait(id)

    def silence(self, seconds: float) -> str:
        fault = f" ({self._connection.last_fault})" if self._connection.last_fault else ""
        return f"the gateway at {self._connection.url} gave no verdict within {seconds:g} s{fault}"

    def explained(self, error: BaseException | None) -> Exception | None:
        return BusError(str(error)) if isinstance(error, BusError) else None

    def _body(self, fields: dict[str, Any]) -> dict[str, Any] | None:
        if fields["type"] == "cancel":
            return None
        if fields["type"] == "extend":  # a gateway takes shorter keys than the coordinator
            return {"seconds": fields["seconds"], "id": sha256(fields["id"].encode()).hexdigest()}
        if fields["joins"]:
            raise BadInput.at(
                ("joins",), "needs Kafka; through a gateway, a guest joins by its link"
            )
        if fields["opener"] not in (None, self._agent):
            cause = f"through a gateway it is the token's agent, and not {quoted(fields['opener'])}"
            raise BadInput.at(("opener",), cause)
        parts = "deal", "agents", "candidates", "metadata"
        return {name: fields[name] for name in parts if fields[name]}

    async def _follow(self) -> None:
        while True:
            try:
                async for data in self._stream:
                    self._take(data)
            except Refused as refusal:
                if refusal.code != "gone":
                    raise
            self._stream = agreements(self._connection, None)
            await anext(self._stream)
            for key in list(self._results.awaited):
                self.look_for(key.decode())

    async def _search(self) -> None:
        while True:
            ids = {await self._sought.get()}
            ids.update(self._sought.get_nowait() for _ in range(self._sought.qsize()))
            await asyncio.gather(*map(self._fetch, ids))

    async def _fetch(self, id: str) -> None:
        with suppress(Refused):  # it is yet to be opened, and then the stream brings it
            self._take((await self._connection.request("GET", path_of(id, "/agreement"))).data)

    def _take(self, data: dict[str, Any] | None) -> None:
        if data and (awaited := self._results.awaited.get(data["negotiation"].encode())):
            awaited.add(validate(Agreement, data))


async def agreements(
    connection: Connection, last_id: str | None
) -> AsyncGenerator[dict[str, Any] | None, None]:
    """Those of the token's negotiations, as data, and None whenever it has caught up."""
    async with aclosing(connection.events("/agreements", last_id)) as events:
        async for event in events:
            if event.type in ("agreement", "ready"):
                yield decode(event.data) if event.type == "agreement" else None
