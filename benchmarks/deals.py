"""Generated scenarios. The defaults give the reference deal."""

import random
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
