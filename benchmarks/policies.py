"""How good each policy's deals are.

uv run python -m benchmarks.policies
"""

import argparse
from statistics import mean
from typing import get_args

import comity
from comity.embedded import play
from comity_contracts.deal import Policy
from comity_engine.negotiation.resolution import under_policy
from comity_engine.search.goal import Goal
from comity_engine.search.optimum import optimum
from tests.rig.deals import reference_scenario


def is_pareto_optimal(resolution):
    """With the terms as the baseline and first among ties, only better ones can replace them."""
    terms = resolution.combination
    best = optimum(Goal(terms, (), terms.totals, resolution.standings.possible, terms.totals, True))
    assert best.proven
    return best.points == terms.points


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1000, help="of the first deal")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.deals)
    played = [play(comity.load(reference_scenario(seed, text_characters=0))) for seed in seeds]
    print(f"{len(played)} deals of 2 parties and 10 choices\n")
    print("| policy | gap above 15 | worst-off party | mean party | Pareto-optimal |")
    print("|---|---|---|---|---|")
    for policy in get_args(Policy):
        results = [under_policy(story.resolution, policy) for story in played]
        pairs = [result.combination.overall for result in results]
        wide = mean(max(pair) - min(pair) > 1500 for pair in pairs)
        print(
            f"| `{policy}` | {wide:.1%} | {mean(map(min, pairs)) / 100:.1f} "
            f"| {mean(map(mean, pairs)) / 100:.1f} | {mean(map(is_pareto_optimal, results)):.1%} |"
        )


if __name__ == "__main__":
    main()
