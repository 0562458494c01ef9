"""How long a deal that needs the search takes, beside the same deal by the solver alone.

uv run python -m benchmarks.search
"""

import argparse
import random
import time
from functools import partial
from statistics import median
from unittest.mock import patch

import comity
from comity_engine.negotiation import resolution
from comity_engine.search.by_solver import by_solver
from comity_engine.search.solver import Allowed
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


def numbers(seed, most_priority, count=10, steps=10**6):
    rng = random.Random(seed)
    clauses = [
        {"id": f"c{n}", "min": 0, "max": rng.randint(steps // 100, steps)} for n in range(count)
    ]

    def position(clause):
        return {
            "prefer": rng.randint(0, clause["max"]),
            "firmness": rng.randint(1, 5),
            "priority": rng.randint(1, most_priority),
        }

    parties = ["buyer", "vendor"]
    playbooks = {p: {"positions": {c["id"]: position(c) for c in clauses}} for p in parties}
    return {"parties": parties, "clauses": clauses, "playbooks": playbooks}


def order(seed):
    """Twelve choices, and a price in cents, seats and months under the buyer's budget."""
    rng, scenario = random.Random(seed), choices(seed, clauses=12)
    most_seats = rng.choice([200, 1000, 5000])
    seats = rng.randint(150, most_seats)
    scenario["clauses"] += [
        {"id": "price", "min": 10, "max": rng.choice([60, 200, 1000]), "step": "0.01"},
        {"id": "seats", "min": 50, "max": most_seats},
        {"id": "months", "min": 12, "max": 60, "step": rng.choice([1, 6])},
    ]
    rng.shuffle(scenario["clauses"])

    def position(prefer, **limit):
        return {
            "prefer": prefer,
            "firmness": rng.randint(1, 5),
            "priority": rng.randint(1, 8),
        } | limit

    buyer, vendor = scenario["playbooks"].values()
    buyer["positions"] |= {
        "price": position(rng.randint(4000, 4500) / 100, max=rng.randint(5300, 5900) / 100),
        "seats": position(seats, min=60),
        "months": position(rng.choice([24, 36])),
    }
    vendor["positions"] |= {
        "price": position(rng.randint(5500, 6000) / 100, min=rng.randint(4400, 4900) / 100),
        "seats": position(most_seats),
        "months": position(48),
    }
    buyer["require"] = [f"price * seats * months <= {seats * rng.randint(600, 1200)}"]
    return scenario


def shares(seed, step=1):
    """Twenty parties. Each wants more than a twentieth, and minds only its own part."""
    rng, parties = random.Random(seed), [f"p{n}" for n in range(20)]

    def positions(party):
        own = {
            "prefer": rng.randint(6, 30),
            "min": rng.randint(0, 4),
            "firmness": rng.randint(1, 5),
        }
        return {each: own if each == party else {"prefer": [0, 100]} for each in parties}

    return {
        "parties": parties,
        "clauses": [{"id": party, "min": 0, "max": 100, "step": step} for party in parties],
        "require": [f"{' + '.join(parties)} == 100"],
        "playbooks": {party: {"positions": positions(party)} for party in parties},
    }


KINDS = {
    "2 parties, 10 choices": choices,
    "2 parties, 100 choices": partial(choices, clauses=100),
    "the same, exactly opposed": partial(opposed, clauses=100),
    "5 parties, 10 choices": partial(choices, parties=5),
    "10 parties, 30 choices": partial(choices, parties=10, clauses=30),
    "4 numbers of up to 300 steps": partial(numbers, most_priority=5, count=4, steps=300),
    "10 numbers of up to 10^6 steps": partial(numbers, most_priority=5),
    "the same, with equal priorities": partial(numbers, most_priority=1),
    "1 number of up to 10^15 steps": partial(numbers, most_priority=1, count=1, steps=10**15),
    "15 clauses, `price * seats * months` in cents under a budget": order,
    "20 shares that sum to 100": shares,
    "the same, in steps of 0.01": partial(shares, step="0.01"),
}


def timed(scenarios):
    times_ms, proven = [], 0
    for scenario in scenarios:
        started = time.perf_counter()
        proven += comity.negotiate(scenario).proven
        times_ms.append(1000 * (time.perf_counter() - started))
    return median(times_ms), max(times_ms), proven


def solver_alone(goal, effort):
    return by_solver(goal, None, Allowed.with_effort(effort))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=20, help="of each kind")
    parser.add_argument("--seed", type=int, default=1000, help="of the first deal")
    options = parser.parse_args()
    comity.negotiate(shares(0))  # loads the solver
    print("| deals | median ms | slowest ms | proven | the solver alone |")
    print("|---|---|---|---|---|")
    for name, generate in KINDS.items():
        scenarios = [
            comity.load(generate(seed) | {"settings": {"policy": ("pareto", "maxmin")[seed % 2]}})
            for seed in range(options.seed, options.seed + options.deals)
        ]
        middle, slowest, proven = timed(scenarios)
        beside = ""
        if not any(each.require for each in (scenarios[0], *scenarios[0].playbooks.values())):
            with patch.object(resolution, "optimum", solver_alone):
                beside = f"{timed(scenarios)[0] / middle:.1f}x as long"
        row = f"{middle:,.1f} | {slowest:,.0f} | {proven} of {options.deals} | {beside}"
        print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
