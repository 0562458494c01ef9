"""Processes for the verdicts that take time."""

import os
import signal
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from threading import Lock, Thread

from comity.resolver.verdict import Verdict, decide
from comity_contracts.events import Handover

_ATTEMPTS = 3


class Pool:
    """A process that is killed has decided nothing, so its work is tried again in a new one."""

    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._lock = Lock()
        self._closed = False
        self._executor: ProcessPoolExecutor | None = None

    def submit(self, handover: Handover) -> Future[Verdict]:
        verdict: Future[Verdict] = Future()
        self._attempt(handover, verdict, _ATTEMPTS)
        return verdict

    def close(self) -> None:
        self._closed = True
        if self._executor:
            self._executor.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, handover: Handover, verdict: Future[Verdict], attempts: int) -> None:
        def settle(attempt: Future[Verdict]) -> None:
            try:
                verdict.set_result(attempt.result())
            except BrokenProcessPool as error:
                if attempts == 1:
                    verdict.set_exception(error)
                elif not self._closed:
                    # Not from this callback's thread, which holds the broken pool's lock.
                    Thread(target=self._attempt, args=(handover, verdict, attempts - 1)).start()
            except CancelledError:
                pass  # we are stopping, and the next owner finds the handover in the store
            except Exception as error:
                verdict.set_exception(error)

        with self._lock:
            self._executor = self._executor or self._new_executor()
            try:
                attempt = self._executor.submit(decide, handover)
            except BrokenProcessPool:
                self._executor = self._new_executor()
                attempt = self._executor.submit(decide, handover)
        attempt.add_done_callback(settle)

    def _new_executor(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._processes, get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """Ends with the resolver, and not before it: Ctrl-C reaches the whole process group."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(0)

    Thread(target=watch, daemon=True).start()
