"""Answering queries with the built-in strategy, for the seats whose owners asked for that.

Every instance answers, so no seat depends on one of them. The answers are equal, and the
coordinator takes the first.
"""

from comity.bus.commands import command_record
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.topics import Topics
from comity.errors import BusError
from comity.gateway.core.replica import Replica
from comity.gateway.core.seats import Mandate
from comity.gateway.core.stories import Stories
from comity.runtime.logs import get_logger, whereabouts

log = get_logger("comity.gateway")


class StandIn:
    def __init__(
        self, topics: Topics, replica: Replica, stories: Stories, courier: RetryingProducer
    ) -> None:
        self._topics, self._replica = topics, replica
        self._stories, self._courier = stories, courier
        self._answered: dict[str, dict[str, int]] = {}
        """By opening and agent: the latest round."""

    async def run(self) -> None:
        replica, mandates = self._replica, self._replica.mandates
        while await replica.notifier.until(
            mandates, lambda: replica.is_ready and replica.to_attend
        ):
            openings, replica.to_attend = replica.to_attend, set()
            for opening in openings:
                for mandate in list(mandates.by_opening.get(opening, {}).values()):
                    try:
                        await self._attend(mandate)
                    except Exception as error:
                        cause = whereabouts(error)
                        log.error("cannot answer", negotiation=mandate.negotiation, cause=cause)
            for opening in self._answered.keys() - mandates.by_opening.keys():
                del self._answered[opening]

    async def _attend(self, mandate: Mandate) -> None:
        replica, opening, agent = self._replica, mandate.opening, mandate.agent
        place = replica.index.find(agent, mandate.negotiation, opening)
        if place and place.phase == "closed":
            self._courier.post(mandate.record(self._topics, ended=True), _log_failure)
            return
        seat, answered = replica.inboxes.seat(opening, agent), self._answered.get(opening, {})
        if not (place and seat and place.owes == "proposal" and answered.get(agent) != place.round):
            return
        if mandate.strategy == "built_in" and replica.mandates.of(place) == mandate:
            asks = await self._stories.asks(place, place.decided)
            answer = {"round": place.round, "offers": {a["clause"]: a["built_in"] for a in asks}}
            record = command_record(self._topics, agent, seat, "propose", answer)
            self._courier.post(record, _log_failure)
            self._answered.setdefault(opening, {})[agent] = place.round


def _log_failure(error: BusError | None) -> None:
    if error:
        log.error("cannot send", cause=str(error))
