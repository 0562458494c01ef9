"""One instance of a service: it runs whichever partitions its Faust app is given."""

import asyncio
import time
from collections.abc import Coroutine
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aiokafka.errors import KafkaError
from faust.types import TP

from comity.bus.aiokafka_patches import patch_this_process
from comity.bus.connection import Bus
from comity.bus.handshake import require_service_acls
from comity.bus.namespace import ensure_namespace
from comity.errors import BusError
from comity.processor.directory import Directory
from comity.processor.faust_app import faust_app
from comity.processor.health import serve_health
from comity.processor.load import Load
from comity.processor.metrics import Metrics
from comity.processor.ownership import keep_owning
from comity.processor.partition import Partition
from comity.processor.settings import ServiceSettings
from comity.processor.stage import Service
from comity.runtime import tracing
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Layout

log = get_logger(__name__)

_GRACE_S = 5
_TAKEOVERS_AT_ONCE = 8
"""Hundreds at once would all time out, and then all start again together."""


async def run_service(settings: ServiceSettings, service: Service, stop: asyncio.Event) -> None:
    """Runs until `stop`, then commits what is in hand and leaves the group."""
    tracing.start(service.name)
    bus = Bus(settings)
    patch_this_process(reads_outsiders=bus.topics.proposals in service.inputs)
    asyncio.get_running_loop().set_exception_handler(_report_unless_kafka)
    async with bus.client() as client:
        layout = await ensure_namespace(bus, client, settings)
        await require_service_acls(client, bus.topics, service.name)
        worker = _Worker(bus, service, layout, Directory(client))
        host, registry = settings.metrics_host, worker.metrics.registry
        async with serve_health(host, settings.metrics_port, registry, worker.troubles) as port:
            log.info(
                "started", service=service.name, kafka=settings.kafka, metrics=f"{host}:{port}"
            )
            with TemporaryDirectory(prefix="comity-") as scratch:
                await worker.run(settings.session_timeout, Path(scratch), stop)
    log.info("stopped", service=service.name)


def _report_unless_kafka(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A failed producer puts its error on futures that nobody awaits. The partition reports it."""
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)


class _Worker:
    def __init__(self, bus: Bus, service: Service, layout: Layout, directory: Directory) -> None:
        self._bus, self._service, self._layout, self._directory = bus, service, layout, directory
        self.metrics = Metrics(service.name)
        self.metrics.ready.set_function(lambda: not self.troubles())
        self._load = Load()
        self._owned: dict[int, tuple[Partition, asyncio.Task[None]]] = {}
        self._settled, self._takeovers = asyncio.Event(), asyncio.Semaphore(_TAKEOVERS_AT_ONCE)
        self._tasks: set[asyncio.Task[None]] = set()
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def troubles(self) -> list[str]:
        """Why the instance is not ready, if it is not."""
        found = []
        if not self._directory.is_in_touch:
            found.append("Kafka does not answer")
        if not self._settled.is_set():
            found.append("the group is sharing out its partitions")
        for number, (partition, _) in sorted(self._owned.items()):
            trouble = partition.progress.trouble(time.monotonic())
            if trouble or not partition.ready:
                found.append(f"partition {number} {trouble or 'is being restored'}")
        return found

    async def run(self, session_timeout: float, scratch: Path, stop: asyncio.Event) -> None:
        app = faust_app(self._bus, self._service, session_timeout, scratch)
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_partitions_assigned.connect(self._on_assigned)

        async def stay_in_group() -> None:
            await app.start()
            await app.wait_until_stopped()
            raise BusError(f"the {self._service.name} lost its group: {app.crash_reason!r}")

        self._spawn(stay_in_group())
        self._spawn(self._directory.keep_fresh())
        try:
            await first_to_finish(self._failure, stop.wait())
        finally:
            self._settled.clear()
            await _let_go(list(self._owned.values()))
            for task in list(self._tasks):
                task.cancel()
            await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=_GRACE_S)

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        """Most partitions come straight back, and fencing makes it safe to work on meanwhile."""
        self._settled.clear()

    async def _on_assigned(self, app: object, /, *arguments: Any, **_: Any) -> None:
        assigned: set[TP] = arguments[0]
        if self._failure.done():
            return
        ours = {each.partition for each in assigned if each.partition < self._layout.partitions}
        self._spawn(_let_go([self._owned.pop(number) for number in set(self._owned) - ours]))
        for number in ours.difference(self._owned):
            partition = Partition(
                *(self._bus.topics, self._service, self._layout, number),
                *(self._directory, self.metrics, self._load),
            )
            task = self._spawn(keep_owning(self._bus, partition, self._settled, self._takeovers))
            self._owned[number] = partition, task
        self._settled.set()
        log.info("assigned", partitions=sorted(ours))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not self._failure.done():
            self._failure.set_exception(error)


async def _let_go(owned: list[tuple[Partition, asyncio.Task[None]]]) -> None:
    """A partition at work commits first. One that is still restoring has nothing to lose."""
    for partition, task in owned:
        partition.stopping.set()
        if not partition.ready:
            task.cancel()
    if owned:
        _, overdue = await asyncio.wait([task for _, task in owned], timeout=_GRACE_S)
        for task in overdue:
            task.cancel()
