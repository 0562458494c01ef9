"""How good each policy's deals are, and how long the search takes.

uv run python -m benchmarks.policies
"""

import argparse
import random
import time
from statistics import mean, median
from typing import get_args

import comity
from comity.embedded import play
from comity_contracts.deal import Policy
from comity_engine.negotiation.resolution import under_policy
from comity_engine.rules.fairness import Combination
from comity_engine.search.optimum import optimum
from comity_engine.search.table import tabulate
from comity_engine.search.work import Work
from tests.rig.deals import reference_scenario


def choices(seed, **sizes):
    return reference_scenario(seed, text_characters=0, **sizes)


def opposed(seed, clauses):
    """The parties prefer opposite ends of every clause, and weigh all clauses alike."""
    scenario = choices(seed, clauses=clauses)
    for party, end in ("buyer", -1), ("vendor", 0):
        for clause in scenario["clauses"]:
            position = scenario["playbooks"][party]["positions"][clause["id"]]
            position.update(prefer=clause["options"][end]["id"], priority=1)
    return scenario


def numbers(seed, most_priority):
    rng = random.Random(seed)
    clauses = [{"id": f"c{n}", "min": 0, "max": rng.randint(100, 10**6)} for n in range(10)]

    def position(clause):
        return {
            "prefer": rng.randint(0, clause["max"]),
            "firmness": rng.randint(1, 5),
            "priority": rng.randint(1, most_priority),
        }

    parties = ["buyer", "vendor"]
    playbooks = {p: {"positions": {c["id"]: position(c) for c in clauses}} for p in parties}
    return {"parties": parties, "clauses": clauses, "playbooks": playbooks}


KINDS = [
    ("2 parties, 10 choices", 200, choices),
    ("2 parties, 100 choices", 40, lambda seed: choices(seed, clauses=100)),
    ("5 parties, 10 choices", 40, lambda seed: choices(seed, parties=5)),
    ("opposed, equal priorities, 10 choices", 20, lambda seed: opposed(seed, 10)),
    ("opposed, equal priorities, 100 choices", 10, lambda seed: opposed(seed, 100)),
    ("10 numbers", 10, lambda seed: numbers(seed, 5)),
    ("10 numbers, equal priorities", 10, lambda seed: numbers(seed, 1)),
    ("10 parties, 30 choices", 10, lambda seed: choices(seed, parties=10, clauses=30)),
]


def standings(scenario):
    """An `Outcome` would not do, as the test of optimality needs the unrounded totals."""
    by_stake = play(comity.load(scenario)).resolution
    return {policy: under_policy(by_stake, policy).combination for policy in get_args(Policy)}


def is_pareto_optimal(combination):
    best = optimum(tabulate(combination, Work()), combination.totals, combination.totals, Work())
    assert best.proven
    return (
        Combination(combination.contests, combination.playbooks, best.points).totals
        == combination.totals
    )


def bluffing(scenario):
    """The buyer, party 0, claims firmness 5 everywhere. Its satisfaction is measured as before."""
    positions = scenario["playbooks"]["buyer"]["positions"]
    claimed = {"positions": {name: each | {"firmness": 5} for name, each in positions.items()}}
    return scenario | {"playbooks": scenario["playbooks"] | {"buyer": claimed}}


def print_quality(seeds):
    scenarios = [choices(seed) for seed in seeds]
    honest = [standings(scenario) for scenario in scenarios]
    bluffed = [standings(bluffing(scenario)) for scenario in scenarios]
    print(f"{len(scenarios)} deals of 2 parties and 10 choices\n")
    print("| policy | gap above 15 | worst-off party | mean party | Pareto-optimal | bluff gains |")
    print("|---|---|---|---|---|---|")
    for policy in honest[0]:
        each = [deal[policy].overall for deal in honest]
        wide = mean(max(pair) - min(pair) > 1500 for pair in each)
        optimal = mean(is_pareto_optimal(deal[policy]) for deal in honest)
        gain = mean(deal[policy].overall[0] for deal in bluffed) - mean(pair[0] for pair in each)
        print(
            f"| `{policy}` | {wide:.1%} | {mean(map(min, each)) / 100:.1f} "
            f"| {mean(map(mean, each)) / 100:.1f} | {optimal:.1%} | {gain / 100:+.1f} |"
        )


def print_times(first_seed):
    print("\nCPU time of the search, from the `stake` outcome to the terms\n")
    print("| deals | policy | median ms | slowest ms | proven |")
    print("|---|---|---|---|---|")
    for name, count, generate in KINDS:
        seeds = range(first_seed, first_seed + count)
        by_stake = [play(comity.load(generate(seed))).resolution for seed in seeds]
        for policy in "pareto", "maxmin":
            times_ms, proven = [], 0
            for resolution in by_stake:
                started = time.process_time()
                proven += under_policy(resolution, policy).proven
                times_ms.append(1000 * (time.process_time() - started))
            print(
                f"| {name} | `{policy}` | {median(times_ms):.2f} | {max(times_ms):.2f} "
                f"| {proven} of {count} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=400, help="for the table of quality")
    parser.add_argument("--seed", type=int, default=1000, help="of the first deal")
    options = parser.parse_args()
    print_quality(range(options.seed, options.seed + options.deals))
    print_times(options.seed)


if __name__ == "__main__":
    main()
