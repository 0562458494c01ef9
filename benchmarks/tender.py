"""The CPU time that a tender on a ten-clause deal takes, from its scenario's data to its outcome.

uv run python -m benchmarks.tender [--candidates N] [--deals N] [--seed N]
"""

import argparse
import time

import comity
from benchmarks.wide import heading, row
from tests.rig.deals import reference_tender

KINDS = {
    "choices": {},
    "four numbers": {"numbers": 4},
    "choices, floors": {"floors": True},
    "four numbers, floors": {"numbers": 4, "floors": True},
    "four numbers in cents, floors": {"numbers": 4, "step": 0.01, "floors": True},
    "four numbers, requirements": {"numbers": 4, "requirements": True},
    "four numbers, both": {"numbers": 4, "floors": True, "requirements": True},
}
POLICIES = "stake", "pareto", "maxmin"


def milliseconds(scenario, policy):
    started = time.process_time()
    outcome = comity.negotiate(scenario | {"settings": {"policy": policy}})
    assert outcome.proven
    return 1000 * (time.process_time() - started)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--candidates", type=int, default=100)
    parser.add_argument("--deals", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.deals)
    milliseconds(
        reference_tender(0, candidates=2, numbers=2, requirements=True), "stake"
    )  # imports
    heading(f"Slowest of {options.deals}, CPU ms", POLICIES)
    for name, kind in KINDS.items():
        deals = [reference_tender(seed, candidates=options.candidates, **kind) for seed in seeds]
        row(name, [max(milliseconds(deal, policy) for deal in deals) for policy in POLICIES])
