"""Stories to draw."""

import comity
from comity.embedded import play
from comity_engine import StateMachine, Story


def renewal(*, buyer=None, vendor=None, **settings):
    """A scenario. `buyer` and `vendor` replace single positions."""
    liability = [
        {"id": "one", "label": "One year of fees", "bias": {"buyer": -0.3, "vendor": 0.3}},
        {"id": "two", "label": "Two years of fees", "text": "Liability is capped at two years."},
        {"id": "none", "label": "Uncapped", "text": "Liability has no cap."},
    ]
    buyers = {
        "price": {"prefer": 84, "max": 110, "firmness": 4},
        "liability": {"prefer": "none", "acceptable": ["two", "none"]},
        "law": {"prefer": "England", "firmness": 5},
    }
    vendors = {"price": {"prefer": 116, "min": 90}, "liability": "one", "law": "Delaware"}
    return {
        "title": "SaaS renewal",
        "parties": ["buyer", "vendor"],
        "settings": settings,
        "clauses": [
            {"id": "price", "label": "Price", "min": 80, "max": 120, "unit": "EUR per seat"},
            {"id": "liability", "label": "Liability", "options": liability},
            {"id": "law", "ordered": False, "options": ["Delaware", "England", "Spain"]},
        ],
        "playbooks": {
            "buyer": {"positions": buyers | (buyer or {})},
            "vendor": {"positions": vendors | (vendor or {})},
        },
    }


def told(scenario, strategies=None, id="local"):
    story = play(comity.load(scenario), strategies, id)
    story.opened_at = 1_800_000_000_000
    return story


def cut_short(story, steps):
    start = Story(story.deal, StateMachine(story.id, story.machine.deal, story.opened_at))
    for step in story.steps[:steps]:
        start.step(step.command, step.at)
    return start
