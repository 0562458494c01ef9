"""Generated scenarios. The defaults give the reference deal."""

import random
import shutil
from string import ascii_lowercase


def reference_scenario(seed, *, parties=2, clauses=10, options=(3, 6), text_characters=500):
    """Ordered choices whose options favour even and odd parties in turn; random playbooks."""
    rng = random.Random(seed)
    names = ["buyer", "vendor"] if parties == 2 else [f"party-{n}" for n in range(parties)]
    deal = [
        _clause(rng, f"clause-{n}", names, rng.randint(*options), text_characters)
        for n in range(clauses)
    ]
    playbooks = {
        name: {"positions": {clause["id"]: _position(rng, clause) for clause in deal}}
        for name in names
    }
    return {"parties": names, "clauses": deal, "playbooks": playbooks}


def reference_tender(seed, *, candidates=100, numbers=0, step=1, floors=False, requirements=False):
    """The reference deal, with its first clauses as `numbers` up to 100, and many vendors."""
    rng, scenario = random.Random(seed), reference_scenario(seed, text_characters=20)
    clauses = scenario["clauses"]
    clauses[:numbers] = [
        {"id": f"number_{n}", "min": 0, "max": 100, "step": step} for n in range(numbers)
    ]

    def position(clause, is_buyer):
        if "options" in clause:
            return _position(rng, clause)
        aim, limit = rng.randint(10, 40), rng.randint(55, 90)
        ends = (
            {"prefer": aim, "max": limit} if is_buyer else {"prefer": 100 - aim, "min": 100 - limit}
        )
        return ends | {"firmness": rng.randint(1, 5), "priority": rng.randint(1, 5)}

    def playbook(is_buyer):
        book = {"positions": {clause["id"]: position(clause, is_buyer) for clause in clauses}}
        if floors:
            book["walk_away"] = rng.randint(55, 75)
        if requirements:
            bound = f"<= {rng.randint(100, 120)}" if is_buyer else f">= {rng.randint(70, 100)}"
            book["require"] = [f"number_0 + number_1 {bound}"]
        return book

    vendors = {f"vendor-{n}": playbook(False) for n in range(candidates)}
    return scenario | {"playbooks": {"buyer": playbook(True)}, "candidates": {"vendor": vendors}}


def _clause(rng, name, parties, count, text_characters):
    options = []
    for point in range(count):
        lean = (2 * point / max(1, count - 1) - 1) * rng.uniform(0.3, 0.8)
        bias = {party: round(lean * (-1) ** n, 2) for n, party in enumerate(parties)}
        text = "".join(rng.choices(ascii_lowercase + " " * 5, k=text_characters))
        options.append({"id": f"option-{point}", "text": text, "bias": bias})
    return {"id": name, "options": options}


def _position(rng, clause):
    return {
        "prefer": rng.choice(clause["options"])["id"],
        "firmness": rng.randint(1, 5),
        "priority": rng.randint(1, 5),
    }


def dealroom_template(scenario):
    """The scenario's clauses as a Dealroom `clauses.json`."""
    first, second = scenario["parties"][:2]

    def option(order, each):
        biases = {"biasPartyA": each["bias"][first], "biasPartyB": each["bias"][second]}
        names = dict.fromkeys(("id", "code", "label"), each["id"])
        return {**names, "order": order, "legalText": each["text"], **biases}

    clauses = [
        {
            "id": clause["id"],
            "title": clause["id"],
            "order": order,
            "options": [option(*each) for each in enumerate(clause["options"], 1)],
        }
        for order, clause in enumerate(scenario["clauses"], 1)
    ]
    return {"displayName": "Reference deal", "clauses": clauses}


def genius_files(scenario, parent):
    """A folder with a Genius domain of the scenario's size, and a profile for each party."""
    folder, rng = parent / "genius", random.Random(0)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    clauses = list(enumerate(scenario["clauses"], 1))

    def issues(evaluation):
        return "".join(
            f'<issue index="{index}" name="{clause["id"]}" type="discrete">'
            + "".join(
                f'<item index="{place}" value="{option["id"]}"{evaluation()}/>'
                for place, option in enumerate(clause["options"], 1)
            )
            + "</issue>"
            for index, clause in clauses
        )

    space = "<utility_space><objective>{}</objective></utility_space>"
    domain = f"<negotiation_template>{space.format(issues(str))}</negotiation_template>"
    (folder / "domain.xml").write_text(domain)
    for party in scenario["parties"]:
        evaluated = issues(lambda: f' evaluation="{rng.randint(1, 20)}"')
        weights = "".join(f'<weight index="{n}" value="{rng.random():.3f}"/>' for n, _ in clauses)
        (folder / f"{party}.xml").write_text(space.format(evaluated + weights))
    return folder
