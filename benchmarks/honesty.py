"""What a buyer gains by each lie, against a seller that tells the truth.

uv run python -m benchmarks.honesty
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import sqrt
from statistics import mean, stdev
from typing import NamedTuple, get_args

import comity
from benchmarks.honest_deals import KINDS, SLOW_TO_SEARCH, honest_deal
from benchmarks.lies import LIES, first_choice, told
from comity.embedded import play
from comity_contracts.deal import Policy
from comity_engine import Number
from comity_engine.negotiation.resolution import under_policy
from comity_engine.points.sets import within
from comity_engine.rules.satisfaction import Combination

POLICIES = get_args(Policy)
MOST_OF_THE_ROOM = 0.55
_PRICE_DEALS = 2000
FIRMNESS_5 = "Firmness 5 everywhere", "5"


class Gain(NamedTuple):
    points: float
    """The mean change in the buyer's true satisfaction. No deal counts as a satisfaction of 0."""
    error: float
    no_deal: float


def terms_by_policy(scenario, policies=POLICIES):
    """`None` stands for no deal. The rounds are played once, as no policy changes them."""
    by_stake = play(comity.load(scenario)).resolution
    ends = {policy: by_stake and under_policy(by_stake, policy) for policy in policies}
    return {
        policy: None if not end or end.reason else _terms(end.combination)
        for policy, end in ends.items()
    }


def _terms(combination):
    pairs = zip(combination.contests, combination.points, strict=True)
    return [contest.clause.value(point) for contest, point in pairs]


def _true_satisfaction(honest, terms):
    """A term in a part of the range that the buyer added counts as the nearest true one."""
    if terms is None:
        return None
    clauses = [contest.clause for contest in honest.contests]
    points = [
        within(clause.neighbours(term, ())[0], 0, clause.last)
        if isinstance(clause, Number)
        else clause.point(term, ())
        for clause, term in zip(clauses, terms, strict=True)
    ]
    return Combination(honest.contests, honest.playbooks, points).overall[0] / 100


def _satisfactions(kind, lies, policies, seed):
    """The buyer's true satisfaction by policy: when honest, and with each lie that applies."""
    scenario = honest_deal(kind, seed)
    honest = play(comity.load(scenario)).resolution.combination
    known = {}

    def with_playbook(stated):
        if (key := repr(stated)) not in known:  # several strengths may come to the same lie
            by_policy = terms_by_policy(stated, policies).items()
            known[key] = {policy: _true_satisfaction(honest, terms) for policy, terms in by_policy}
        return known[key]

    stated = {(name, strength): told(LIES[name][strength], scenario) for name, strength in lies}
    changed = {lie: with_playbook(each) for lie, each in stated.items() if each != scenario}
    return with_playbook(scenario), changed


def gains(kind, seeds, lies, policies=POLICIES, map=map):
    """By policy, and then by lie and strength. A lie that changes no deal is left out."""
    deals = list(map(partial(_satisfactions, kind, lies, policies), seeds))

    def gain(policy, lie):
        pairs = [(honest[policy], lying.get(lie, honest)[policy]) for honest, lying in deals]
        changes = [(lying or 0) - honest for honest, lying in pairs]
        error = stdev(changes) / sqrt(len(changes))
        return Gain(mean(changes), error, mean(lying is None for _, lying in pairs))

    applied = [lie for lie in lies if any(lie in lying for _, lying in deals)]
    return {policy: {lie: gain(policy, lie) for lie in applied} for policy in policies}


def _limits(scenario):
    [buyer], [seller] = (each["positions"].values() for each in scenario["playbooks"].values())
    return seller["min"], buyer["max"], seller["prefer"]


def price_deals(seeds):
    """Split by whether the seller's true first choice lies beyond the buyer's limit."""
    beyond, between = [], []
    for scenario in (honest_deal("price", seed) for seed in seeds):
        _, most, sellers_choice = _limits(scenario)
        (beyond if sellers_choice >= most else between).append(scenario)
    return beyond, between


def room_taken(scenarios):
    """By policy: the mean part of the room between the limits that the price leaves the buyer."""
    parts = {policy: [] for policy in POLICIES}
    for scenario in scenarios:
        least, most, _ = _limits(scenario)
        for policy, [price] in terms_by_policy(scenario).items():
            parts[policy].append((most - int(price)) / (most - least))
    return {policy: mean(each) for policy, each in parts.items()}


def _row(*cells):
    print(f"| {' | '.join(cells)} |")


def _heading(*cells):
    _row(*cells)
    print("|---" * len(cells) + "|")


def _cell(gain):
    if gain is None:
        return "–"
    points = f"{gain.points:+.1f}" if round(gain.points, 1) else "0"
    return f"{points} ({gain.no_deal:.1%})" if gain.no_deal else points


def print_gains(by_kind, every_strength):
    for policy in POLICIES:
        print(f"\nUnder `{policy}`: the gain in points, and how often there is no deal\n")
        _heading("Lie", *by_kind)
        for name, strengths in LIES.items():
            columns = [
                [each[policy].get((name, strength)) for strength in strengths]
                for each in by_kind.values()
            ]
            _row(name, *(_cell(max(filter(None, column), default=None)) for column in columns))
            for strength, *each in zip(strengths, *columns, strict=True) if every_strength else ():
                _row(f"  {strength}", *map(_cell, each))
    every = [gain for kind in by_kind.values() for lies in kind.values() for gain in lies.values()]
    print(f"\nThe largest standard error is {max(gain.error for gain in every):.1f} points.")


def print_room(seeds):
    beyond, between = price_deals(seeds)
    print("\nThe part of the room between the limits that the buyer takes, on price alone\n")
    _heading("The seller's first choice", "Deals", "The buyer", *(f"`{p}`" for p in POLICIES))
    verdicts = []
    for name, scenarios in {
        "beyond the buyer's limit": beyond,
        "between the limits": between,
        "either": beyond + between,
    }.items():
        extreme = room_taken([told(first_choice, each) for each in scenarios])
        for buyer, parts in ("honest", room_taken(scenarios)), ("extreme", extreme):
            _row(name, str(len(scenarios)), buyer, *(f"{each:.1%}" for each in parts.values()))
        verdicts.append((name, max(extreme.values()) <= MOST_OF_THE_ROOM))
    print(f"\nTarget: an extreme first choice takes at most {MOST_OF_THE_ROOM:.0%} of the room")
    for name, holds in verdicts:
        print(f"  seller's first choice {name}: {'holds' if holds else 'MISSED'}")


def print_firmness(by_kind):
    print("\nTarget: firmness 5 everywhere loses on average, under `stake` and `pareto`")
    for kind, by_policy in by_kind.items():
        figures = [by_policy[policy][FIRMNESS_5].points for policy in ("stake", "pareto")]
        verdict = "holds" if max(figures) < 0 else "MISSED"
        print(f"  {kind}: {figures[0]:+.1f} and {figures[1]:+.1f}: {verdict}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deals", type=int, default=300, help="a quarter with several numbers")
    parser.add_argument("--seed", type=int, default=0, help="of the first deal")
    parser.add_argument("--strengths", action="store_true", help="show each, not only the best")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.deals)
    lies = [(name, strength) for name, strengths in LIES.items() for strength in strengths]
    with ProcessPoolExecutor() as pool:
        by_kind = {
            kind: gains(kind, seeds[:: 4 if kind in SLOW_TO_SEARCH else 1], lies, map=pool.map)
            for kind in KINDS
        }
    print_gains(by_kind, options.strengths)
    print_room(range(options.seed, options.seed + _PRICE_DEALS))
    print_firmness(by_kind)


if __name__ == "__main__":
    main()
