"""Running seeds, so that a failure says how to repeat it."""

from collections import Counter

from tests.simulation.checker import check
from tests.simulation.world import World


def run_seeds(seeds):
    """Gives a count of what happened in them all."""
    seen = Counter()
    for seed in seeds:
        try:
            seen += check(World(seed).run())
        except Exception as error:
            command = f"uv run python -m tests.simulation --first {seed} --seeds 1"
            raise AssertionError(f"seed {seed} fails: {error!r}\nrepeat it: {command}") from error
    return seen
