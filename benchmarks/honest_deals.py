"""Seeded deals in which both playbooks are true. On every ordered clause the buyer wants less."""

import random
from functools import partial

LOW, HIGH = 10_000, 11_000
"""Every number's range. It lies far from 0, so that a liar can widen it both ways."""


def _number(rng, limits):
    """The limits leave room for a deal. Each first choice lies anywhere within its own limit."""
    least = rng.randint(LOW + 200, LOW + 500)
    most = least + rng.randint(50, 300)
    first_choices = rng.randint(LOW + 100, most - 1), rng.randint(least + 1, HIGH - 100)
    if first_choices[0] >= first_choices[1]:
        return _number(rng, limits)
    buyer, seller = ({"prefer": each} for each in first_choices)
    if "buyer" in limits:
        buyer["max"] = most
    if "seller" in limits:
        seller["min"] = least
    return {"min": LOW, "max": HIGH}, buyer, seller


def _options(rng):
    return [f"option-{point}" for point in range(rng.randint(3, 6))]


def _ordered_choice(rng):
    """Early options favour the buyer, and late ones the seller."""
    ids, options = _options(rng), []
    for point, id in enumerate(ids):
        lean = round((2 * point / (len(ids) - 1) - 1) * rng.uniform(0.3, 0.8), 2)
        options.append({"id": id, "bias": {"buyer": -lean, "seller": lean}})
    lower, higher = sorted(rng.choices(ids, k=2))
    return {"options": options}, {"prefer": lower}, {"prefer": higher}


def _scored_choice(rng):
    ids = _options(rng)

    def position():
        return {"scores": {id: rng.randint(0, 99) for id in ids} | {rng.choice(ids): 100}}

    return {"ordered": False, "options": [{"id": id} for id in ids]}, position(), position()


_limited = partial(_number, limits=("buyer", "seller"))
_open_seller = partial(_number, limits=("buyer",))
_open = partial(_number, limits=())

KINDS = {
    "price": [_limited],
    "3 numbers": [_limited] * 3,
    "10 choices": [_ordered_choice, _scored_choice] * 5,
    "mixed": [_limited, _ordered_choice, _scored_choice] * 2,
    "price, seller has no limit": [_open_seller],
    "3 numbers, seller has no limits": [_open_seller] * 3,
    "price, nobody has a limit": [_open],
}
SLOW_TO_SEARCH = "3 numbers", "mixed", "3 numbers, seller has no limits"


def honest_deal(kind, seed):
    """Each firmness and priority is drawn from 1 to 5."""
    rng = random.Random(seed)
    clauses, playbooks = [], {"buyer": {"positions": {}}, "seller": {"positions": {}}}
    for number, generate in enumerate(KINDS[kind]):
        clause, *positions = generate(rng)
        clauses.append({"id": f"clause-{number}", **clause})
        for playbook, position in zip(playbooks.values(), positions, strict=True):
            weights = {"firmness": rng.randint(1, 5), "priority": rng.randint(1, 5)}
            playbook["positions"][f"clause-{number}"] = position | weights
    return {"parties": list(playbooks), "clauses": clauses, "playbooks": playbooks}
