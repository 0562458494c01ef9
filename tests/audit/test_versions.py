"""A what-if keeps the version of the rules that decided its log."""

import json

import pytest

import comity
from tests.audit.logs import replayed
from tests.audit.test_command import run
from tests.report.stories import haggle, told, under_version_1

FIRM = haggle(buyer={"firmness": 5})
NEW, OLD = (list(story.journal("salt")) for story in (told(FIRM), under_version_1(FIRM)))
CHANGES = [
    {"settings": {"rigidity_cost": 0}},
    {"playbooks": {"buyer": {"positions": {"price": {"prefer": [95, 118]}}}}},
    {"playbooks": {"buyer": FIRM["playbooks"]["buyer"] | {"require": ["price <= 93"]}}},
]


@pytest.mark.parametrize("change", CHANGES)
def test_the_charge_a_range_and_a_requirement_can_each_be_tried(change):
    what_if = replayed(NEW, **change).first.what_if
    changed = FIRM | {field: FIRM[field] | part for field, part in change.items()}
    assert what_if.changed_terms == ["price"]
    assert what_if.outcome == comity.negotiate(changed)


@pytest.mark.parametrize("change", CHANGES)
def test_a_version_1_log_says_that_it_has_none_of_them(change):
    with pytest.raises(comity.BadInput, match=r"(rigidity_cost|buyer): .*version 1 of the rules"):
        replayed(OLD, **change)
    difference = replayed(OLD + NEW, **change).difference
    assert (difference.decided, difference.misfits) == (1, 1)


def test_replay_says_which_rules_decided():
    def shown(lines, *options):
        return " ".join(run("-", *options, input=b"\n".join(lines)).stdout.split())

    assert "Decided by version 2 of the rules." in shown(NEW)
    assert "version 1 (1 negotiation) and version 2 (1 negotiation)" in shown(OLD + NEW)
    assert "Version 1 of the rules applies" in shown(OLD, "--set", "policy=maxmin")
    assert "Version 1 of the rules applies" in shown(OLD, "--until", "0")
    assert [json.loads(shown(lines, "--json"))["rules"] for lines in (OLD, NEW)] == [1, 2]


def test_the_first_offers_are_the_preferences_as_each_version_has_them():
    first = [replayed(lines, until=0).first.state.offers[0] for lines in (OLD, NEW)]
    assert [(offer.low, offer.high) for offer in first] == [("84", "84"), ("0", "84")]
