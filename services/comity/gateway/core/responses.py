"""A negotiation as one reader is shown it. A party gets what is public and what is its own."""

from typing import Any

from msgspec.json import decode

from comity.gateway.core.index import Event, Place
from comity.gateway.core.replica import Replica
from comity.gateway.core.shapes import Detail, Ending, PartyEvent, Summary
from comity.gateway.core.stories import Stories
from comity_contracts.outcome import Result
from comity_engine.journal.chain import entry_hash


def summary(place: Place) -> Summary:
    return Summary.model_validate(_summary(place))


def _summary(place: Place) -> dict[str, Any]:
    fields = {name: getattr(place, name) for name in Summary.model_fields}
    return fields | {"agents": decode(place.agents), "metadata": decode(place.metadata)}


class Responses:
    def __init__(self, replica: Replica, stories: Stories) -> None:
        self._index, self._mandates, self._stories = replica.index, replica.mandates, stories

    async def detail(self, place: Place) -> Detail:
        fields = _summary(place)
        if place.joined is not None:
            fields["playbook"] = self._command(place, place.joined)["playbook"]
        if place.phase == "closed":
            fields["result"] = self._ending(place)
        elif place.party is None:
            fields["waiting_for"] = self._index.waiting_for(place.serial)
        elif mandate := self._mandates.of(place):
            fields["strategy"] = mandate.strategy
        if place.owes == "proposal":
            fields["query"] = await self._query(place, place.decided, place.round)
        fields["deal"], _ = await self._stories.deal(place)
        return Detail.model_validate(fields)

    async def event(self, event: Event) -> bytes:
        """Its data, on one line. The operator's is the journal's entry, byte for byte."""
        if event.type == "entry":
            return self._index.line(event.serial, event.entry)
        place = self._index.place(event.reader, event.serial)
        fields = {name: getattr(event, name) for name in ("type", "at", "round", "deadline")}
        fields.update(negotiation=place.id, party=place.party, metadata=decode(place.metadata))
        match event.type:
            case "opened":
                deal, _ = await self._stories.deal(place)
                fields.update(deal=deal, agents=decode(place.agents))
            case "query":
                fields["query"] = await self._query(place, event.entry, event.round)
            case "proposed":
                fields["offers"] = self._command(place, event.entry)["offers"]
            case "closed":
                fields["result"] = self._ending(place)
        return PartyEvent.model_validate(fields).model_dump_json(exclude_none=True).encode()

    def _command(self, place: Place, entry: int) -> Any:
        return decode(self._index.line(place.serial, entry))["command"]

    async def _query(self, place: Place, entry: int, round: int) -> dict[str, Any]:
        return {
            "negotiation": place.id,
            "metadata": decode(place.metadata),
            "party": place.party,
            "round": round,
            "asks": await self._stories.asks(place, entry),
        }

    def _ending(self, place: Place) -> Ending:
        def own(by_party: dict[str, float]) -> dict[str, float]:
            return {party: n for party, n in by_party.items() if place.party in (None, party)}

        line = self._index.line(place.serial, place.decided)
        outcome = decode(line)["decision"]["outcome"]
        return Ending(
            **{name: outcome[name] for name in Result.model_fields},
            journal_hash=entry_hash(line),
            satisfaction=own(outcome["satisfaction"]),
            stakes={clause["id"]: own(clause["stakes"]) for clause in outcome["clauses"]},
        )
