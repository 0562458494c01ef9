"""The long fault run. It exits with 1 if anything was lost, doubled or decided differently."""

import argparse
import logging
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from tests.faults.checker import VIOLATIONS
from tests.faults.storm import cluster, plan, storm


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--negotiations", type=int, default=50_000, help="at least so many")
    parser.add_argument("--faults", type=int, default=100, help="at least so many")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    logging.disable(logging.ERROR)  # the client would report each outage
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it ends what it started
    rng, started = random.Random(options.seed), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="comity-faults-"))
    print(f"seed {options.seed}; the logs are in {folder}, and stay if it fails", file=sys.stderr)

    def progress(blow):
        figures = f"{blow.in_flight} in flight, recovered after {blow.seconds:.1f} s"
        print(f"{time.monotonic() - started:5.0f} s  {blow.kind}: {figures}", file=sys.stderr)

    parts, reports = plan(rng, options.faults), []
    for nodes, waves in zip((1, 3), parts, strict=True):
        share = -(-options.negotiations * len(waves) // sum(map(len, parts)))
        (logs := folder / f"{nodes}-node").mkdir()
        with cluster(nodes) as brokers:
            reports.append(storm(brokers, waves, share, rng, logs, progress))

    _print_faults([blow for report in reports for blow in report.blows])
    passed = _print_verdict(reports)
    print(f"\n{'passed' if passed else 'FAILED'} in {time.monotonic() - started:.0f} s")
    if passed:
        shutil.rmtree(folder)
    return 0 if passed else 1


def _print_faults(blows):
    print(f"\n{'fault':34}{'times':>6}{'in flight':>11}{'median s':>10}{'worst s':>9}")
    for kind in sorted({blow.kind for blow in blows}):
        alike = [blow for blow in blows if blow.kind == kind]
        caught, seconds = sum(blow.in_flight for blow in alike), [blow.seconds for blow in alike]
        print(f"{kind:34}{len(alike):6}{caught:11,}{median(seconds):10.1f}{max(seconds):9.1f}")
    print(f"{'all':34}{len(blows):6}{sum(blow.in_flight for blow in blows):11,}\n")


def _print_verdict(reports):
    verdicts = [report.verdict for report in reports]
    violations = [each for verdict in verdicts for each in verdict.violations]
    mishaps = [each for report in reports for each in report.mishaps]
    found = Counter(kind for kind, _ in violations)
    rows = {
        "negotiations": sum(verdict.negotiations for verdict in verdicts),
        **{kind: found[kind] for kind in VIOLATIONS},
        "with a deadline truly missed": sum(verdict.missed_deadlines for verdict in verdicts),
        "answers that outwaited a deadline": sum(verdict.waiting_answers for verdict in verdicts),
    }
    for name, number in rows.items():
        print(f"{name:34}{number:6,}")
    for line in [*(f"{kind}: {id}" for kind, id in violations[:20]), *mishaps]:
        print(line)
    return not (violations or mishaps)


if __name__ == "__main__":
    sys.exit(main())
