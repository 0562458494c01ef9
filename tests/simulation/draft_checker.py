"""What must be true of a negotiation's drafts. It runs no rule of the engine's."""

from collections import Counter

from msgspec.json import decode

ANSWERS = "accept", "reject", "hold", "counter"


def check_drafts(world, plot, agreement, told):
    """Gives a count of what happened."""
    entries = [entry for _, entry in told["entry"]]
    commands = [entry["command"] for entry in entries]
    drafts = [e["decision"] for e in entries if (e["decision"] or {}).get("type") == "draft"]
    answers = {(c["draft"], c["party"]): c["type"] for c in commands if c["type"] in ANSWERS}
    assert len(answers) == sum(c["type"] in ANSWERS for c in commands), "two answers counted"
    assert [draft["number"] for draft in drafts] == list(range(1, len(drafts) + 1))
    for _, sent in told["draft"]:
        assert sent["party"] in plot.approvers, "a party that did not ask was sent a draft"
        assert sent["terms"] == sent["document"]["terms"] == drafts[sent["number"] - 1]["terms"]
    is_cancelled = any(command["type"] == "cancel" for command in commands)
    if is_cancelled or "reject" in answers.values():
        assert agreement["reason"] in ("cancelled" if is_cancelled else "rejected", "failed")
    for number, draft in enumerate(drafts[1:], 1):
        given = {answers[number, party] for party in plot.approvers}
        if "hold" in given:
            assert draft["terms"] == drafts[number - 2]["terms"], "a hold brought other terms"
        else:
            assert "counter" in given, "a draft followed one that all had accepted"
            assert number < plot.script.data["settings"]["max_drafts"]
    if not (agreement["terms"] and plot.approvers):
        return Counter()
    _check_agreed(world, plot, agreement, told, drafts, answers)
    return Counter(
        {"agreed on a draft": 1, "agreed on new terms": drafts[0] != drafts[-1] | {"number": 1}}
    )


def _check_agreed(world, plot, agreement, told, drafts, answers):
    last = drafts[-1]
    assert agreement["terms"] == last["terms"], "the agreement is not the last draft"
    tickets = {seat["party"]: seat["ticket"] for _, seat in told["invitation"]}
    sent = {
        (data.get("ticket"), data.get("draft"))
        for record in world.bus.history
        if record.header("ce_type") == "comity.accept"
        and world.kinds[record.partition, record.offset] == "answer"
        and (data := decode(record.value))
    }
    first = next(
        e["command"]["outcome"] for _, e in told["entry"] if e["command"]["type"] == "draft"
    )
    for _, closing in told["closing"]:
        party, consent = closing["party"], closing["certificate"]["consent"]
        assert closing["certificate"]["document"]["terms"] == last["terms"]
        assert consent[party]["how"] == ("accepted" if party in plot.approvers else "joined")
        if party not in plot.approvers:
            assert closing["satisfaction"] >= first["satisfaction"][party], "a bound party lost"
    for party in plot.approvers:
        assert answers.get((last["number"], party)) == "accept", "agreed without an acceptance"
        assert (tickets[party], last["number"]) in sent, "an acceptance was made up"
