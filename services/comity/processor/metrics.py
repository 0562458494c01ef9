"""Logging and counting what has been committed. Labels are fixed words, never users' text."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from comity.processor.outbox import Note
from comity.runtime.logs import get_logger
from comity_contracts.events import RefusalCode
from comity_contracts.outcome import Reason

_WARNINGS = {"dead letter", "failed", "input lost"}
_DETAILS = {"round", "late", "handed over"}
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600, 86_400)


class Metrics:
    def __init__(self, service: str) -> None:
        self._log = get_logger(f"comity.{service}")
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"comity_{name}", meaning, labels, registry=self.registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"comity_{name}", meaning, ["partition"], registry=self.registry)

        def seconds(name: str, meaning: str) -> Histogram:
            return Histogram(f"comity_{name}", meaning, buckets=_SECONDS, registry=self.registry)

        self._lag = gauge("lag_records", "Input records not yet handled")
        self._open = gauge("open_negotiations", "Negotiations in this service's hands")
        self._refusals = counter("refusals", "Commands refused", "code")
        self._outcomes = counter("outcomes", "Negotiations closed", "outcome")
        # Prometheus sees no increase in a series that is born at 1.
        for code in get_args(RefusalCode):
            self._refusals.labels(code)
        for outcome in "agreed", *get_args(Reason):
            self._outcomes.labels(outcome)
        self._duration = seconds("negotiation_seconds", "From opening to agreement")
        self._counted = {
            "opened": counter("openings", "Negotiations opened"),
            "round": counter("rounds", "Rounds begun"),
            "draft": counter("drafts", "Drafts sent for approval"),
            "deadline": counter("deadlines", "Deadlines that somebody missed"),
            "dead letter": counter("dead_letters", "Records that could not be read or delivered"),
        }
        self.ready = Gauge("comity_ready", "1 while /readyz says so", registry=self.registry)
        self.recoveries = counter("recoveries", "Times a partition was restored after a fault")
        self.commit_seconds = seconds("commit_seconds", "The time a transaction takes")

    def publish(self, notes: Sequence[Note]) -> None:
        in_detail = self._log.isEnabledFor(logging.DEBUG)
        for note in notes:
            event, fields = note.event, note.fields
            if event == "refused":
                self._refusals.labels(fields["code"]).inc()
            elif event == "closed":
                self._outcomes.labels(fields["outcome"]).inc()
                self._duration.observe(fields["seconds"])
            elif event in self._counted:
                self._counted[event].inc()
            if event in _WARNINGS:
                self._log.warning(event, negotiation=note.negotiation, **fields)
            elif fields.get("code", event) not in _DETAILS:
                self._log.info(event, negotiation=note.negotiation, **fields)
            elif in_detail:
                self._log.debug(event, negotiation=note.negotiation, **fields)

    def progress(self, partition: int, open_count: int, lag: int) -> None:
        self._open.labels(partition).set(open_count)
        self._lag.labels(partition).set(lag)

    def forget(self, partition: int) -> None:
        for gauge in self._open, self._lag:
            with suppress(KeyError):
                gauge.remove(partition)
