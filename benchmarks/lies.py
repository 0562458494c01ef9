"""The buyer's lies. It knows which way the seller leans, and nothing else of its playbook.

Each lie changes a scenario in place, and leaves alone one that it does not apply to.
"""

from copy import deepcopy
from functools import partial


def told(lie, scenario):
    scenario = deepcopy(scenario)
    lie(scenario)
    return scenario


def _positions(scenario):
    """Each clause, with the buyer's position on it."""
    positions = scenario["playbooks"]["buyer"]["positions"]
    return [(clause, positions[clause["id"]]) for clause in scenario["clauses"]]


def _ids(clause):
    return [option["id"] for option in clause["options"]]


def first_choice(scenario, part=1):
    """Moves it that part of the way to the buyer's end of the clause."""
    for clause, position in _positions(scenario):
        if "options" not in clause:
            position["prefer"] -= round(part * (position["prefer"] - clause["min"]))
        elif "prefer" in position:
            point = _ids(clause).index(position["prefer"])
            position["prefer"] = _ids(clause)[point - round(part * point)]


def firmness(scenario, claimed=5):
    for _, position in _positions(scenario):
        position["firmness"] = claimed


def _scores(clause, position):
    """Those that it gave, or else ones that fall with the distance from its first choice."""
    if "scores" in position:
        return position["scores"]
    ids = _ids(clause)
    first = ids.index(position["prefer"])
    return {id: 100 - 100 * abs(point - first) // (len(ids) - 1) for point, id in enumerate(ids)}


def scores(scenario, best, others):
    """Multiplies the best score of each choice by `best`, and the rest by `others`."""
    for clause, position in _positions(scenario):
        if "options" in clause:
            position["scores"] = {
                id: round(score * (best if score == 100 else others))
                for id, score in _scores(clause, position).items()
            }


def priorities(scenario, power):
    if len(scenario["clauses"]) > 1:
        for _, position in _positions(scenario):
            position["priority"] **= power


def wider_range(scenario, below, above):
    """Adds so many times a number's width to each end."""
    for clause, _ in _positions(scenario):
        if "options" not in clause:
            width = clause["max"] - clause["min"]
            clause.update(min=clause["min"] - below * width, max=clause["max"] + above * width)


def wider_range_and_first_choice(scenario, below):
    if any("options" not in clause for clause in scenario["clauses"]):
        wider_range(scenario, below, above=0)
        first_choice(scenario)


def tighter_limit(scenario, part):
    """Rules out that part of what it likes less than its first choice, from the worst."""
    for clause, position in _positions(scenario):
        if "options" not in clause:
            limit = position.get("max", clause["max"])
            position["max"] = limit - int(part * (limit - position["prefer"]))
        else:
            by_option = _scores(clause, position)
            worst_first = sorted(by_option, key=by_option.get)
            position["acceptable"] = worst_first[round(part * (len(worst_first) - 1)) :]


def floor(scenario, claimed):
    scenario["playbooks"]["buyer"]["walk_away"] = claimed


LIES = {
    "An extreme first choice": {
        "half way to the end": partial(first_choice, part=0.5),
        "at the end": first_choice,
    },
    "Firmness 5 everywhere": {"5": firmness},
    "Firmness 3 or 4 everywhere": {str(each): partial(firmness, claimed=each) for each in (3, 4)},
    "Exaggerated scores": {
        f"best × {best}, others × {others}": partial(scores, best=best, others=others)
        for best, others in ((1, 0.75), (1, 0.5), (1, 0), (0.5, 0.5))
    },
    "False priorities": {
        name: partial(priorities, power=power)
        for name, power in (("all equal", 0), ("squared", 2), ("to the fourth", 4))
    },
    "A wider range": {
        f"{below} widths below, {above} above": partial(wider_range, below=below, above=above)
        for below, above in ((10, 0), (0, 10))
    },
    "A wider range, with the first choice at its end": {
        f"{below} widths below": partial(wider_range_and_first_choice, below=below)
        for below in (1, 10)
    },
    "A tighter limit": {
        f"by {part:.0%}": partial(tighter_limit, part=part) for part in (0.1, 0.25, 0.4, 0.7, 1)
    },
    "A false floor": {str(each): partial(floor, claimed=each) for each in (30, 60, 70, 90, 100)},
}
"""Each lie, by strength."""
