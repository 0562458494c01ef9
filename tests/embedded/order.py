"""A scenario with every kind of clause, in which each has rounds."""

ORDER = {
    "parties": ["buyer", "vendor"],
    "clauses": [
        {"id": "price", "min": 80, "max": 120, "step": 0.5},
        {"id": "start", "min": "2027-03-01", "max": "2027-09-01"},
        {
            "id": "size",
            "options": [{"id": "small", "bias": {"buyer": -0.4}}, "medium", "large"],
        },
    ],
    "playbooks": {
        "buyer": {
            "require": ["price <= 117.5318642"],
            "walk_away": 7.5318642,
            "positions": {
                "price": {"prefer": [82, 84], "max": 118.5, "priority": 3.531},
                "start": {"prefer": "2027-04-01"},
                "size": {"prefer": "large", "firmness": 1},
            },
        },
        "vendor": {"positions": {"price": 116, "start": "2027-07-01", "size": "small"}},
    },
}
SEALED = ["3.531", "5318642", "118.5"]
