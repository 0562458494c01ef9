"""The real coordinator and resolver on topics in memory. Nothing is handled until `settle`."""

from concurrent.futures import Future

from comity.coordinator.stage import coordinator
from comity.processor.load import Load
from comity.processor.settings import ServiceSettings
from comity.processor.stage import Interrupted, Service
from comity.resolver.pool import conclude
from comity.resolver.stage import Here, resolver
from comity.testing.owner import Faults, Owner
from comity.testing.topics import MemoryTopics
from comity_engine import Conclusion

_MOST_TURNS = 10_000


class MemoryServices:
    def __init__(self, bus: MemoryTopics, here: Here | None = None, **limits: int) -> None:
        """`limits` are fields of `ServiceSettings`."""
        self.bus, self.topics, self._faults = bus, bus.topics, Faults()
        self.searches: list[tuple[bytes, Future[Conclusion]]] = []
        """The handovers that the resolver has given to another process."""
        settings = ServiceSettings.model_construct(namespace=bus.topics.namespace)
        settings = settings.model_copy(update=limits)
        self.coordinators = self._owners(coordinator(settings))
        self.resolvers = self._owners(resolver(settings, self._elsewhere, *filter(None, [here])))
        self.restart()

    def settle(self, commit_ms: int = 0) -> None:
        """Works until there is nothing more to do at this time."""
        self._faults.commit_ms = commit_ms
        for _ in range(_MOST_TURNS):
            if not sum(map(self._turn, self.coordinators + self.resolvers)):
                return
        raise AssertionError("a partition is blocked")

    def restart(self) -> None:
        for owner in self.coordinators + self.resolvers:
            owner.crash(compacted_share=1)
            owner.restart()

    def finish_searches(self) -> None:
        while self.searches:
            handover, conclusion = self.searches.pop()
            conclusion.set_result(conclude(handover))
        self.settle()

    def _owners(self, service: Service) -> list[Owner]:
        load, numbers = Load(), range(self.bus.layout.partitions)
        return [Owner(self.bus, service, number, self._faults, load) for number in numbers]

    def _elsewhere(self, name: str, handover: bytes) -> Future[Conclusion]:
        self.searches.append((handover, conclusion := Future[Conclusion]()))
        return conclusion

    def _turn(self, owner: Owner) -> bool:
        """Whether anything happened."""
        known = len(self.bus.history)
        try:
            owner.turn()
        except Interrupted:
            owner.restart()
            return True
        return len(self.bus.history) > known
