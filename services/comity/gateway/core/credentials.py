"""From a bearer token to its grant, whether `comity token` or an issuer made it."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from comity.bus.connection import NOT_ALLOWED, PASSING_FAULTS, Bus
from comity.bus.namespace import ensure_inboxes
from comity.bus.retrying_producer import RetryingProducer
from comity.errors import BusError, Refused
from comity.gateway.core.issuer_keys import IssuerKeys
from comity.gateway.core.replica import Replica
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.sign_on import SignOn
from comity.gateway.core.tokens import SCRAPER, Grant, SignOnGrant, mark_record
from comity.runtime.logs import get_logger
from comity_contracts.events import Layout
from comity_contracts.problems import quoted

log = get_logger("comity.gateway")


class Credentials:
    def __init__(
        self,
        settings: GatewaySettings,
        bus: Bus,
        layout: Layout,
        replica: Replica,
        producer: RetryingProducer,
    ) -> None:
        self._bus, self._layout, self._replica, self._producer = bus, layout, replica, producer
        self._patience_s, self._enrolling = settings.gateway_write_timeout, asyncio.Lock()
        self.sign_on: SignOn | None = None
        if settings.oidc_issuer:
            self.sign_on = SignOn(settings, replica.clock, IssuerKeys(settings.oidc_issuer))

    def upkeep(self) -> list[Awaitable[None]]:
        return [self.sign_on.keys.run()] if self.sign_on else []

    def known(self, token: str) -> Grant | None:
        """Enough to count a request against its caller's limits, and not to let it in."""
        if self.sign_on and _is_jwt(token):
            with suppress(Refused):
                return self.sign_on.grant_by_known_keys(token)
        return self._replica.tokens.find(token)

    async def grant(self, token: str) -> Grant:
        """Raises `Refused`."""
        if self.sign_on and _is_jwt(token):
            return await self._admitted(await self.sign_on.grant(token))
        if grant := self._replica.tokens.find(token):
            return grant
        cause = "the token is missing, unknown, expired or revoked"
        source = "`comity token` or single sign-on" if self.sign_on else "`comity token`"
        way_out = f"send `Authorization: Bearer TOKEN` with one from {source}"
        raise Refused("unauthorized", f"{cause}; {way_out}")

    async def _admitted(self, grant: SignOnGrant) -> Grant:
        tokens, agent = self._replica.tokens, grant.agent
        if agent is None or agent == SCRAPER:
            return grant
        if tokens.passes_over_mandate(grant):
            cause = f"{quoted(agent)} has had a token with a mandate, so only its owner signs on"
            raise Refused("forbidden", f"{cause}, with the role comity.owner")
        if agent not in tokens.marked["signed-on"]:
            try:
                async with asyncio.timeout(self._patience_s), self._enrolling:
                    await self._enrol(agent)
            except (TimeoutError, BusError, *PASSING_FAULTS) as error:
                log.error("cannot use Kafka", cause=str(error))
                raise Refused("unavailable", "the gateway cannot use Kafka") from None
        return grant

    async def _enrol(self, agent: str) -> None:
        """Makes its inbox, and tells every instance to serve it, as `comity token` would."""
        if agent in (signed_on := self._replica.tokens.marked["signed-on"]):
            return
        async with self._bus.client() as client:
            with suppress(*NOT_ALLOWED):  # the coordinator says so if the inbox is missing
                await ensure_inboxes(self._bus, client, [agent], self._layout)
        await self._producer.send(mark_record(self._bus.topics, "signed-on", agent))
        signed_on.add(agent)
        log.info("first sign-on", agent=agent)


def _is_jwt(token: str) -> bool:
    """Our own tokens have no dot."""
    return "." in token
