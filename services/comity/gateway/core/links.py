"""Links: tokens that are good for one guest's seat in one negotiation.

A seat's links share one key in the tokens' topic, so a new link ends the one before.

Whoever issues a link has it too. So a guest joins with a secret of its own, whose digest goes into
the journal with that very join, and only a request that brings the secret is shown what is sealed.
"""

import asyncio
import re
from dataclasses import dataclass

from msgspec.structs import replace

from comity.bus.records import Outgoing
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.topics import Topics
from comity.errors import BadInput, Refused
from comity.gateway.core.index import SeatRow
from comity.gateway.core.replica import Replica
from comity.gateway.core.tokens import Grant, digest_of, grant_record, link_key, new_token
from comity_contracts.names import GUEST, LINK_SECRET_HEADER
from comity_contracts.problems import nearest_name, quoted

_LINKS_AT_ONCE = 500
_SECRET = re.compile("[!-~]{32,200}")


def with_secret(grant: Grant, secret: str | None) -> Grant:
    """A digest is of one seat, so the journal does not show that one browser took two."""
    if secret is None or grant.opening is None:
        return grant
    if not _SECRET.fullmatch(secret):
        cause = "must be 32 to 200 random ASCII characters, with no spaces"
        raise Refused("malformed", f"the header {LINK_SECRET_HEADER} {cause}")
    return replace(grant, secret_digest=digest_of(f"{grant.reader}/{secret}"))


def link_record(
    topics: Topics,
    token: str,
    *,
    guest: str,
    negotiation: str,
    opening: str,
    issued_at: int,
    inviter: str | None,
) -> Outgoing:
    grant = Grant(
        digest_of(token),
        guest,
        opener=False,
        issued_at=issued_at,
        negotiation=negotiation,
        opening=opening,
        inviter=inviter,
    )
    return grant_record(topics, grant)


def revocation_record(topics: Topics, opening: str, guest: str) -> Outgoing:
    return Outgoing(topics.tokens, 0, link_key(opening, guest).encode(), None)


def link_url(public_url: str, token: str) -> str:
    """A browser sends no fragment to a server, so the token is in no proxy's log."""
    return f"{public_url.rstrip('/')}/#token={token}"


@dataclass(slots=True)
class Links:
    """Each method returns once this instance acts on the change."""

    topics: Topics
    replica: Replica
    producer: RetryingProducer
    public_url: str

    async def issue(self, row: SeatRow, name: str) -> str:
        guest, tokens, now = self._guest(row, name), self.replica.tokens, self.replica.clock.now()
        if (ends_at := tokens.links_expire_at(row.opening)) and now >= ends_at:
            raise Refused("late", f"the links of {quoted(row.id)} have expired for good")
        earlier, token = tokens.link_of(row.opening, guest), new_token()
        record = link_record(
            self.topics,
            token,
            guest=guest,
            negotiation=row.id,
            opening=row.opening,
            issued_at=now,
            inviter=earlier.inviter if earlier else None,
        )
        await self._write(record)
        return link_url(self.public_url, token)

    async def revoke(self, row: SeatRow, name: str) -> None:
        await self._write(revocation_record(self.topics, row.opening, self._guest(row, name)))

    async def delete_expired(self) -> None:
        tokens, last = self.replica.tokens, ""
        while links := tokens.links_after(last, _LINKS_AT_ONCE):
            expired = [link for link in links.values() if not tokens.holds(link)]
            records = [grant_record(self.topics, link, revoked=True) for link in expired]
            await asyncio.gather(asyncio.sleep(0), *map(self.producer.send, records))
            last = max(links)

    async def _write(self, record: Outgoing) -> None:
        await self.producer.send(record)
        await self.replica.catch_up_on_tokens()

    def _guest(self, row: SeatRow, name: str) -> str:
        guest, guests = GUEST + name.removeprefix(GUEST), row.guests()
        if guest not in guests:
            way_out = nearest_name(guest, guests) if guests else "it has none"
            raise BadInput.at(("guest",), f"is not a guest of {quoted(row.id)}; {way_out}")
        return guest
