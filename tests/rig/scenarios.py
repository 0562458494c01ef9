"""Hypothesis strategies for valid scenarios, as plain data, with the awkward cases made common."""

from decimal import Decimal

from hypothesis import strategies as st

PARTIES = ["zoe", "Ann", "bob", "éva", "10", "9"]
"""Listed order, alphabetical order and code point order all differ."""

POLICIES = ["stake", "pareto", "maxmin"]

_BIASES = ["0", "1", "-1", "0.25", "-0.25", "0.3", "0.0005", "-0.0015", "0.3337", "-0.9994", "0.55"]
_PRIORITIES = ["0", "1", "1", "1", "2", "5", "0.1", "0.333", "7.25", "1000"]
_SCORES = ["0", "0", "100", "100", "50", "12.345", "12.344", "99.995", "66.6667", "80", "30"]
_SETTINGS = {
    "max_rounds": [500, 500, 500, 0, 1, 3],
    "similar_stakes": ["0.10", "0.10", "0.12", "0.00005", "0.12001", "0.5"],
    "swing_margin": ["0.25", "0.25", "0", "0.12", "0.24001", "2"],
    "fairness_gap": ["15", "15", "0", "2.505", "40"],
}


def scenarios(
    *, parties=(2, 5), clauses=(1, 5), points=(1, 9), policies=("stake",), walk_away=False
):
    """Sizes are (least, most). Some scenarios have limits that leave no point."""
    # One drawn seed, unlike a draw for each field, gives thousands of scenarios in a second.
    return st.randoms(use_true_random=True).map(
        lambda rng: _scenario(rng, parties, clauses, points, policies, walk_away)
    )


def values(clause):
    """A clause's points, as an outcome spells them."""
    if "options" in clause:
        return [option["id"] for option in clause["options"]]
    low, high, step = (Decimal(clause[field]) for field in ("min", "max", "step"))
    return [f"{(low + n * step).normalize():f}" for n in range(int((high - low) / step) + 1)]


def with_settings(scenario, **settings):
    return {**scenario, "settings": {**scenario.get("settings", {}), **settings}}


def _scenario(rng, party_counts, clause_counts, point_counts, policies, walk_away):
    parties = rng.sample(PARTIES, rng.randint(*party_counts))
    clauses = [
        _clause(rng, f"c{n}", parties, rng.randint(*point_counts))
        for n in range(rng.randint(*clause_counts))
    ]
    priorities = rng.choice([_PRIORITIES, _PRIORITIES, ["1"]])  # equal ones make for ties
    playbooks = {party: {"positions": {}} for party in parties}
    for clause in clauses:
        common = rng.randrange(len(values(clause))) if rng.random() < 0.9 else None
        for playbook in playbooks.values():
            playbook["positions"][clause["id"]] = _position(rng, clause, common, priorities)
    for playbook in playbooks.values():
        positions = list(playbook["positions"].values())
        if all(position["priority"] == "0" for position in positions):
            positions[0]["priority"] = "1"
        if walk_away and rng.random() < 0.4:
            playbook["walk_away"] = rng.choice(["0", "33.333", "50", "60", "66.67", "75", "90"])
    settings = {name: rng.choice(choices) for name, choices in _SETTINGS.items()}
    settings["policy"] = rng.choice(policies)
    return {"parties": parties, "clauses": clauses, "settings": settings, "playbooks": playbooks}


def _clause(rng, name, parties, count):
    kind = rng.choice(["number", "ordered", "ordered", "unordered"])
    if kind == "number":
        low, step = Decimal(rng.choice(["0", "-3.5", "80"])), rng.choice(["1", "0.125", "2.5"])
        high = low + (count - 1) * Decimal(step)
        return {"id": name, "min": str(low), "max": str(high), "step": step}
    biased = rng.choice([0, 0.5, 1])
    options = [
        {"id": f"o{n}", "bias": {p: rng.choice(_BIASES) for p in parties if rng.random() < biased}}
        for n in range(count)
    ]
    return {"id": name, "options": options, "ordered": kind == "ordered"}


def _position(rng, clause, common, priorities):
    """`common`, if there is one, is a point inside everybody's limits."""
    names, ordered = values(clause), clause.get("ordered", True)
    prefer = rng.randrange(len(names))
    kept = {prefer, prefer if common is None else common}
    position = {"priority": rng.choice(priorities)}
    if position["priority"] != "0" and rng.random() < 0.9:
        position["firmness"] = rng.randint(1, 5)
    acceptable, limits = range(len(names)), rng.random()
    if limits < 0.2 and ordered:
        position["min"] = names[rng.randint(0, min(kept))]
        position["max"] = names[rng.randint(max(kept), len(names) - 1)]
    elif limits < 0.35 and "options" in clause:
        acceptable = [point for point in acceptable if point in kept or rng.random() < 0.6]
        position["acceptable"] = [names[point] for point in acceptable]
    if not ordered and rng.random() < 0.7:
        position["scores"] = {name: rng.choice(_SCORES) for name in names}
    else:
        position["prefer"] = names[prefer]
    return position
