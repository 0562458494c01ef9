"""Runs a service or an agent of the harness, with a clock that is `COMITY_CLOCK_DAYS` ahead."""

import os
import runpy
import sys
import time

if __name__ == "__main__":
    ahead_ns, true_ns = int(os.environ["COMITY_CLOCK_DAYS"]) * 86_400 * 10**9, time.time_ns
    time.time_ns = lambda: true_ns() + ahead_ns
    time.time = lambda: time.time_ns() / 10**9
    module = "tests.faults.player" if sys.argv[1] == "agent" else "comity"
    runpy.run_module(module, run_name="__main__")
