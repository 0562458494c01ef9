"""How fast `comity replay` verifies reference deals, and how its memory grows with the log.

uv run python -m benchmarks.replay [NEGOTIATIONS]
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import comity
from comity.audit.log_writer import LogWriter
from comity.embedded import play
from tests.rig.deals import reference_scenario

DISTINCT_DEALS = 500
CASES = {
    "verify": [],
    "verify, --json": ["--json"],
    "what if fairness_gap=5": ["--set", "fairness_gap=5"],
}


def write_log(path, count):
    scenarios = [comity.load(reference_scenario(seed)) for seed in range(DISTINCT_DEALS)]
    with LogWriter(path) as log:
        for number in range(count):
            log.write(play(scenarios[number % DISTINCT_DEALS], id=f"order-{number}"))


def measure(path, options):
    """CPU seconds and peak MB of the whole command, start-up included."""
    command = [str(Path(sys.executable).with_name("comity")), "replay", str(path), *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        complaints = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, complaints.decode()
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak_bytes / 1e6


def main(count):
    print(f"{'':24}{'negotiations':>13}{'log MB':>8}{'CPU s':>8}{'a second':>10}{'peak MB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for size in count, 10 * count:
            path = Path(folder, f"{size}.jsonl")
            # A child inherits its parent's peak memory, so the parent must stay small.
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write_log, path, size).result()
            for name, options in CASES.items():
                seconds, peak = measure(path, options)
                figures = f"{path.stat().st_size / 1e6:8.0f}{seconds:8.2f}{size / seconds:10,.0f}"
                print(f"{name:24}{size:13,}{figures}{peak:9.1f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000)
