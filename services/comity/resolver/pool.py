"""Processes for the conclusions that take time.

Nobody can tell beforehand how long a search will take. So while every regular process is busy, one
more gives each new search a brief try, and only those that need longer wait for a regular one.
"""

import os
import signal
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing import get_context, parent_process
from threading import Condition, Event, Thread

from msgspec.json import decode

from comity.runtime import tracing
from comity.runtime.logs import get_logger
from comity_contracts.events import Handover
from comity_contracts.model import validate
from comity_engine import Conclusion

log = get_logger(__name__)

Decide = Callable[[bytes], Conclusion]

_BRIEF_CPU_S = 1.0
_AFTER_CRASH_S = 0.5


def conclude(handover: bytes) -> Conclusion:
    return Conclusion.of(validate(Handover, decode(handover)))


@dataclass(slots=True, repr=False)
class _Search:
    name: str
    """It starts with the opening's id."""
    handover: bytes
    """As JSON, which takes a small part of the memory that the model would."""
    conclusion: Future[Conclusion] = field(default_factory=Future)
    traceparent: str | None = field(default_factory=tracing.current)


class Pool:
    """A process that dies has decided nothing, so its search is tried again, however often.

    Each process is given one handover at a time, so its death holds up no other.
    """

    def __init__(self, processes: int, decide: Decide = conclude) -> None:
        self._decide, self._closed, self._changed = decide, False, Condition()
        self._new: deque[_Search] = deque()
        self._long: deque[_Search] = deque()
        self._unfinished: dict[str, Future[Conclusion]] = {}
        self._idle, self._newest_next = processes, False
        for is_brief in [False] * processes + [True]:
            Thread(target=self._serve, args=[is_brief], name="comity-search", daemon=True).start()

    def submit(self, name: str, handover: bytes) -> Future[Conclusion]:
        """A partition that starts again asks for the same conclusions, and gets those under way."""
        with self._changed:
            if name not in self._unfinished:
                self._new.append(search := _Search(name, handover))
                self._unfinished[name] = search.conclusion
                self._changed.notify_all()
            return self._unfinished[name]

    def close(self) -> None:
        """The next owner finds what is unfinished in the store."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _serve(self, is_brief: bool) -> None:
        process = None
        while search := self._next_brief() if is_brief else self._next_regular():
            try:
                process = process or ProcessPoolExecutor(1, get_context("spawn"), _follow_parent)
                task = (_briefly, self._decide) if is_brief else (self._decide,)
                with tracing.span("resolver search", search.traceparent, brief=is_brief) as span:
                    work: Future[Conclusion] = process.submit(*task, search.handover)
                    if (fault := work.exception()) and not is_brief:  # a brief try may be cut off
                        span.fail(fault)
                search.conclusion.set_result(work.result())
            except (BrokenProcessPool, MemoryError, OSError, ImportError) as error:
                process = None
                if not is_brief:
                    log.warning("search crashed", opening=search.name, cause=type(error).__name__)
                    time.sleep(_AFTER_CRASH_S)
            except Exception as error:
                search.conclusion.set_exception(error)
            with self._changed:
                if search.conclusion.done():
                    del self._unfinished[search.name]
                else:
                    self._long.append(search)
                self._idle += not is_brief
                self._changed.notify_all()

    def _next_regular(self) -> _Search | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._long or self._new)
            self._idle -= 1
            self._changed.notify_all()
            return None if self._closed else (self._long or self._new).popleft()

    def _next_brief(self) -> _Search | None:
        """The newest and the oldest in turn, so that neither end waits for a whole backlog."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or (self._new and not self._idle))
            if self._closed:
                return None
            self._newest_next = not self._newest_next
            return self._new.pop() if self._newest_next else self._new.popleft()


def _briefly(decide: Decide, handover: bytes) -> Conclusion:
    """Ends the process when the time is up, as nothing else stops the solver."""
    import_module("ortools.sat.python.cp_model_helper")  # loading it is no part of the try
    done, until = Event(), time.process_time() + _BRIEF_CPU_S

    def watch() -> None:
        while not done.wait(0.05):
            if time.process_time() > until:
                os._exit(0)

    Thread(target=watch, daemon=True).start()
    try:
        return decide(handover)
    finally:
        done.set()


def _follow_parent() -> None:
    """Ends with the resolver, and not before it: Ctrl-C reaches the whole process group."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(0)

    Thread(target=watch, daemon=True).start()
