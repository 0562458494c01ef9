"""What must be true of a tender, beyond what `tests/rig/tenders.py` checks."""

from collections import Counter

from tests.rig.tenders import Course, tells_of_a_rival, tender_violations

_ROLES = {"declined": "decliner", "withdrawn": "quitter"}


def check_tender(world, plot, agreement, told, refusals):
    """Gives a count of what happened."""
    entries = [entry for _, entry in told["entry"]]
    course = Course(entries)
    closings = [(plot.agents[plot.name_in(record)], data) for record, data in told["closing"]]
    found = set(tender_violations(entries, agreement, closings))
    is_lost = world.inbox_was_harmed and len(closings) < len(plot.agents)
    assert found <= ({"wrong closings"} if is_lost else set()), f"a tender has {sorted(found)}"
    [(published, _)] = told["agreement"]
    assert all(each.timestamp == published.timestamp for each, _ in told["closing"])
    # A liar's other refusals quote the names that it made up.
    late = [
        (r, d) for r, d in refusals if (d["code"], d["metadata"]) == ("late", agreement["metadata"])
    ]
    for record, event in told["invitation"] + told["draft"] + late:
        agent = plot.agents[plot.name_in(record)]
        assert not tells_of_a_rival(course, agent, event), "a candidate is told of a rival"
    for record, draft in told["draft"]:
        assert (name := plot.name_in(record)) in plot.approvers
        assert draft["document"]["agents"][draft["party"]] == plot.agents[name]
    for name, reason in course.left.items():
        is_its_own = reason == "timeout" or plot.roles[name] == _ROLES.get(reason)
        assert is_its_own or name in course.awards, "somebody else acted for a candidate"
    if agreement["terms"]:
        _check_consent(plot, course, entries, agreement)
    seen = Counter(f"candidate {reason}" for reason in course.left.values())
    seen["not_awarded"] = sum(closing["reason"] == "not_awarded" for _, closing in closings)
    seen["tender won"] = bool(agreement["terms"])
    seen["won after another award"] = bool(agreement["terms"]) and len(course.awards) > 1
    return seen


def _check_consent(plot, course, entries, agreement):
    """Whoever of the two approves has accepted since the last draft, which has the terms."""
    accepted, terms = set(), agreement["terms"]
    for entry in entries:
        command, decision = entry["command"], entry["decision"] or {}
        if command["type"] == "accept":
            accepted.add(command.get("candidate", command["party"]))
        if decision.get("type") == "draft":
            accepted, terms = set(), decision["terms"]
        elif command["type"] == "draft":
            accepted, terms = set(), command["outcome"]["terms"]
    assert terms == agreement["terms"], "the agreement is not the last draft"
    assert accepted == {course.awarding, course.winner} & {*plot.approvers}, "consent is missing"
