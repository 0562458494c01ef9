"""Hypothesis strategies for valid scenarios, as plain data, with the awkward cases made common."""

from datetime import date, timedelta
from decimal import Decimal
from random import Random

from hypothesis import strategies as st

PARTIES = ["zoe", "Ann", "bob", "éva", "10", "9"]
"""Listed order, alphabetical order and code point order all differ."""

POLICIES = ["stake", "pareto", "maxmin"]

_BIASES = ["0", "1", "-1", "0.25", "-0.25", "0.3", "0.0005", "-0.0015", "0.3337", "-0.9994", "0.55"]
_PRIORITIES = ["0", "1", "1", "1", "2", "5", "0.1", "0.333", "7.25", "1000"]
_FLOATS = [str(part / whole) for part in (1, 2, 5) for whole in (3, 7, 30)]
_SCORES = ["0", "0", "100", "100", "50", "12.345", "12.344", "99.995", "66.6667", "80", "30"]
_SETTINGS = {
    "max_rounds": [500, 500, 500, 0, 1, 3],
    "similar_stakes": ["0.10", "0.10", "0.12", "0.00005", "0.12001", "0.5"],
    "swing_margin": ["0.25", "0.25", "0", "0.12", "0.24001", "2"],
    "fairness_gap": ["15", "15", "0", "2.505", "40"],
    "rigidity_cost": ["15", "15", "0", "7.77", "40"],
}


def scenarios(**kind):
    """Takes the keywords of `random_scenario`."""
    # One drawn seed, unlike a draw for each field, gives thousands of scenarios in a second.
    return st.randoms(use_true_random=True).map(lambda rng: random_scenario(rng, **kind))


def values(clause):
    """A clause's points, as an outcome spells them."""
    if "options" in clause:
        return [option["id"] for option in clause["options"]]
    if is_date(clause):
        first, last = (date.fromisoformat(clause[end]) for end in ("min", "max"))
        days = range(0, (last - first).days + 1, int(clause["step"]))
        return [str(first + timedelta(day)) for day in days]
    low, high, step = (Decimal(clause[field]) for field in ("min", "max", "step"))
    return [f"{(low + n * step).normalize():f}" for n in range(int((high - low) / step) + 1)]


def is_date(clause):
    return clause.get("min", "").count("-") == 2


def with_settings(scenario, **settings):
    return {**scenario, "settings": {**scenario.get("settings", {}), **settings}}


def random_scenario(
    rng: Random,
    *,
    parties=(2, 5),
    clauses=(1, 5),
    points=(1, 9),
    kinds=("number", "number", "date", "ordered", "ordered", "ordered", "unordered", "unordered"),
    policies=("stake",),
    walk_away=False,
    requirements=False,
    version=2,
):
    """Sizes are (least, most). Some scenarios have limits that leave no point."""
    parties = rng.sample(PARTIES, rng.randint(*parties))
    kinds = [kind for kind in kinds if version > 1 or kind != "date"]
    clauses = [
        _clause(rng, f"c{n}", rng.choice(kinds), parties, rng.randint(*points))
        for n in range(rng.randint(*clauses))
    ]
    priorities = rng.choice([_PRIORITIES, _PRIORITIES, _FLOATS, ["1"]])  # equal ones make for ties
    playbooks = {party: {"positions": {}} for party in parties}
    for clause in clauses:
        common = rng.randrange(len(values(clause))) if rng.random() < 0.9 else None
        for playbook in playbooks.values():
            playbook["positions"][clause["id"]] = _position(
                rng, clause, common, priorities, version
            )
    for playbook in playbooks.values():
        positions = list(playbook["positions"].values())
        if all(position["priority"] == "0" for position in positions):
            positions[0]["priority"] = "1"
        if walk_away and rng.random() < 0.4:
            playbook["walk_away"] = rng.choice(["0", "33.333", "50", "60", "66.67", "75", "90"])
    settings = {name: rng.choice(choices) for name, choices in _SETTINGS.items()}
    settings["policy"] = rng.choice(policies)
    scenario = {
        "parties": parties,
        "clauses": clauses,
        "settings": settings,
        "playbooks": playbooks,
    }
    for _ in range(rng.randint(1, 2) if requirements else 0):
        owner = rng.choice([scenario, *playbooks.values()])
        owner.setdefault("require", []).append(_requirement(rng, clauses))
    return scenario


def random_playbooks(rng, scenario, count):
    """More playbooks for a scenario's deal, some with a floor or a requirement."""
    clauses, playbooks = scenario["clauses"], []
    common = [rng.randrange(len(values(clause))) for clause in clauses]
    priorities = rng.choice([_PRIORITIES, _FLOATS, ["1"]])
    floors, requirements = rng.choice([0, 0.3, 0.8]), rng.choice([0, 0, 0.4])
    for _ in range(count):
        positions = {
            clause["id"]: _position(rng, clause, at if rng.random() < 0.8 else None, priorities, 2)
            for clause, at in zip(clauses, common, strict=True)
        }
        if all(position["priority"] == "0" for position in positions.values()):
            positions[clauses[0]["id"]]["priority"] = "1"
        playbooks.append({"positions": positions})
        if rng.random() < floors:
            playbooks[-1]["walk_away"] = rng.choice(["0", "33.333", "50", "66.67", "75", "100"])
        if rng.random() < requirements:
            playbooks[-1]["require"] = [_requirement(rng, clauses)]
    return playbooks


def _requirement(rng, clauses):
    if rng.random() < 0.2:
        return {"if": _condition(rng, clauses, 1), "then": _condition(rng, clauses, 1)}
    return _condition(rng, clauses, 2)


def _condition(rng, clauses, depth):
    """Also a Python expression, so that a test can check it without the parser."""
    if depth and rng.random() < 0.35:
        first, second = (_condition(rng, clauses, depth - 1) for _ in "12")
        return rng.choice(["{} or {}", "({}) and ({})", "not ({}) or {}"]).format(first, second)
    clause = rng.choice(clauses)
    id, some = clause["id"], rng.choice(values(clause))
    sign = rng.choice(["<", "<=", "<=", "==", "!=", ">=", ">=", ">"])
    if "options" in clause:
        other = rng.choice([each for each in clauses if "options" in each])["id"]
        listed = rng.sample(values(clause), (len(clause["options"]) + 1) // 2)
        forms = f"== '{some}'", f"!= '{some}'", f"in {listed}", f"== {other}", f"!= {other}"
        return f"{id} {rng.choice(forms)}"
    alike = [each for each in clauses if "min" in each and is_date(each) == is_date(clause)]
    if is_date(clause):
        other = rng.choice(alike)["id"]
        return rng.choice([f"{id} {sign} {some}", f"{id} + {rng.randint(0, 9)} {sign} {other}"])
    form = rng.choice(["{}", "{} + {}", "{} * {}", "{} - 0.25 * {}", "{} * ({} - 3) * {}"])
    named = [clause, *rng.choices(alike, k=2)]
    drawn = [f"Decimal('{rng.choice(values(each))}')" for each in named]
    figure = eval(form.replace("0.25", "Decimal('0.25')").format(*drawn))
    return f"{form.format(*[each['id'] for each in named])} {sign} {figure:.10f}"


def _clause(rng, name, kind, parties, count):
    if kind == "date":
        first, step = date(2028, 2, rng.randint(20, 29)), rng.choice([1, 1, 7])
        last = first + timedelta((count - 1) * step)
        return {"id": name, "min": str(first), "max": str(last), "step": str(step)}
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


def _position(rng, clause, common, priorities, version):
    """`common`, if there is one, is a point inside everybody's limits."""
    names, ordered = values(clause), clause.get("ordered", True)
    prefer = rng.randrange(len(names))
    kept = {prefer, prefer if common is None else common}
    position = {"priority": rng.choice(priorities)}
    if position["priority"] != "0" and rng.random() < 0.9:
        position["firmness"] = rng.randint(1, 5)
    acceptable, is_choice = range(len(names)), "options" in clause
    if is_choice and rng.random() < 0.15:
        acceptable = [point for point in acceptable if point in kept or rng.random() < 0.6]
        position["acceptable"] = [names[point] for point in acceptable]
    elif ordered:
        low, high, likely = 0, len(names) - 1, 0.2 if is_choice else 0.45
        if rng.random() < likely:
            position["min"] = names[low := rng.randint(0, min(kept))]
        if rng.random() < likely:
            position["max"] = names[high := rng.randint(max(kept), high)]
        acceptable = range(low, high + 1)
    if is_choice and rng.random() < (0.7 if not ordered else 0.2 if version > 1 else 0):
        position["scores"] = {name: rng.choice(_SCORES) for name in names}
    elif not is_choice and version > 1 and rng.random() < 0.2:
        position["prefer"] = [names[end] for end in sorted([prefer, rng.choice(acceptable)])]
    else:
        position["prefer"] = names[prefer]
    return position
