"""comity beside its peers, all in one run.

uv run --no-dev --group peers python -m benchmarks --scenarios FOLDER
"""

import argparse
import asyncio
from pathlib import Path

from benchmarks import backlog, competition, end_to_end
from benchmarks.deployments import broker

PARTS = "competition", "backlog", "system"


def show(ratios):
    for ratio in ratios:
        print(ratio, end="\n\n", flush=True)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__.splitlines()[0])
    parser.add_argument("--scenarios", type=Path, help="a folder of Genius scenarios, one a folder")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0, help="of the first reference deal")
    parser.add_argument("--negotiations", type=int, default=2000, help="in each run")
    options = parser.parse_args()
    parts, sizes = options.only or PARTS, (options.runs, options.seed, options.negotiations)
    if "competition" in parts:
        if not options.scenarios:
            parser.error("give --scenarios, or leave that part out with --only")
        show([competition.check_expected(options.scenarios)])
        show(competition.ratios(options.scenarios, options.runs))
    if "backlog" in parts or "system" in parts:
        with broker() as (kafka, pid):
            if "backlog" in parts:
                show(backlog.ratios(kafka, *sizes))
            if "system" in parts:
                show(asyncio.run(end_to_end.ratios(kafka, pid, *sizes)))


main()
