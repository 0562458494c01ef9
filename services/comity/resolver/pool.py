"""Processes for the conclusions that take time."""

import os
import signal
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from threading import Thread, local

from comity_contracts.events import Handover
from comity_engine import Conclusion

_ATTEMPTS = 3


class Pool:
    """A process that is killed has decided nothing, so its work is tried again in a new one.

    Each process is given one handover at a time, so its death counts against no other.
    """

    def __init__(self, processes: int) -> None:
        self._closed = False
        self._queue = ThreadPoolExecutor(processes, "comity-search", self._new_process)
        self._unfinished: dict[str, Future[Conclusion]] = {}
        self._thread = local()

    def submit(self, handover: Handover) -> Future[Conclusion]:
        """A partition that starts again asks for the same conclusions, and gets those under way."""
        opening = handover.opening
        conclusion = self._unfinished.get(opening)
        if conclusion is None:
            conclusion = self._unfinished[opening] = self._queue.submit(self._decide, handover)
            conclusion.add_done_callback(lambda _: self._unfinished.pop(opening))
        return conclusion

    def close(self) -> None:
        """The next owner finds what is unfinished in the store."""
        self._closed = True
        self._queue.shutdown(wait=False, cancel_futures=True)

    def _decide(self, handover: Handover, attempts: int = _ATTEMPTS) -> Conclusion:
        process: ProcessPoolExecutor = self._thread.process
        try:
            return process.submit(Conclusion.of, handover).result()
        except BrokenProcessPool:
            self._new_process()
            if attempts == 1 or self._closed:
                raise
        return self._decide(handover, attempts - 1)

    def _new_process(self) -> None:
        self._thread.process = ProcessPoolExecutor(1, get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """Ends with the resolver, and not before it: Ctrl-C reaches the whole process group."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(0)

    Thread(target=watch, daemon=True).start()
