"""Stories to draw."""

import comity
from comity.embedded import play
from comity_contracts.journal import Resolve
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


def haggle(*, buyer=None, vendor=None, **settings):
    """One price, on which both parties have a limit. `buyer` and `vendor` change its position."""
    buyers, vendors = {"prefer": 84, "max": 110}, {"prefer": 116, "min": 90}
    return {
        "parties": ["buyer", "vendor"],
        "settings": settings,
        "clauses": [{"id": "price", "min": 0, "max": 150}],
        "playbooks": {
            "buyer": {"positions": {"price": buyers | (buyer or {})}},
            "vendor": {"positions": {"price": vendors | (vendor or {})}},
        },
    }


def order(budget=150_000):
    """Ranges, a date, scores, and both public and sealed requirements."""
    buyers = {
        "price": {"prefer": 44, "max": 54},
        "seats": {"prefer": [150, 175], "min": 140},
        "start": {"prefer": "2027-04-01", "max": "2027-06-30"},
        "support": {"scores": {"none": 0, "basic": 70, "premium": 100}},
    }
    sellers = {
        "price": {"prefer": 56, "min": 43},
        "seats": {"prefer": 200, "min": 120},
        "start": {"prefer": "2027-06-01", "min": "2027-03-15"},
        "support": "none",
    }
    price = {"min": 40, "max": 60, "step": 0.01, "unit": "EUR", "text": "A seat costs {price}."}
    return {
        "parties": ["buyer", "seller"],
        "clauses": [
            {"id": "price", **price},
            {"id": "seats", "min": 100, "max": 200},
            {"id": "start", "min": "2027-03-01", "max": "2027-09-01"},
            {"id": "support", "options": ["none", "basic", "premium"]},
        ],
        "require": ["seats >= 110"],
        "playbooks": {
            "buyer": {"require": [f"price * seats * 18 <= {budget}"], "positions": buyers},
            "seller": {"positions": sellers},
        },
    }


def under_version_1(scenario):
    loaded = comity.load(scenario)
    points = loaded.in_points()
    story = Story(loaded, StateMachine("old", points.deal, 0, 1))
    for party, playbook in enumerate(points.playbooks):
        story.join(party, points.sources[party], playbook, delegates=True)
    story.answer_delegated(0)
    story.take(Resolve())
    return story


def needing_the_solver():
    """The stake rules meet its requirement. Only what is possible for the buyer takes a search."""
    scenario = haggle() | {"require": ["price >= 95"]}
    scenario["clauses"][0]["step"] = 0.01
    return scenario
