"""What must be true of the topics once a run is at rest. It goes by the records alone."""

from collections import Counter, defaultdict
from itertools import takewhile

from msgspec.json import decode, encode

from comity.audit.verifier import Verifier
from comity_contracts import events
from comity_contracts.commands import Tick
from comity_contracts.journal import Entry
from comity_contracts.outcome import Result
from tests.simulation.draft_checker import ANSWERS, check_drafts
from tests.simulation.tender_checker import check_tender
from tests.simulation.world import CLOCK_ERROR_MS

CONTRACTS = {
    **events.INBOX_EVENTS,
    "receipt": events.Receipt,
    "agreement": events.Agreement,
    "handover": events.Handover,
    "handback": events.Handback,
    "dead_letter": events.DeadLetter,
    "entry": Entry,
    "tick": Tick,
}
_PARTY_COMMANDS = {"join", "set_strategy", "decline", "propose", "withdraw", *ANSWERS}


def read_events(bus):
    """By type, what the services wrote, as (record, data). Each must hold to its contract."""
    by_type, ids = defaultdict(list), {}
    sources = {f"/{bus.topics.namespace}/{name}" for name in ("coordinator", "resolver")}
    for record in bus.history:
        if (source := record.header("ce_source")) in sources:
            type, id = record.header("ce_type").removeprefix("comity."), record.header("ce_id")
            data = decode(record.value)
            is_asked_again = data.get("draft") and ids.get((source, id)) == record.value
            assert is_asked_again or (source, id) not in ids, f"two events have the id {id}"
            ids[source, id] = record.value
            CONTRACTS[type].model_validate(data, extra="forbid")
            by_type[type].append((record, data))
    return by_type


def check(world):
    """Gives a count of what happened, to show that the seeds reach every kind of end."""
    bus, written = world.bus, read_events(world.bus)
    accepted = _check_receipts(world, written)
    agreements = {data["opening"]: data for _, data in written["agreement"]}
    assert len(written["agreement"]) == len(agreements), "a negotiation has two agreements"
    assert agreements.keys() == accepted.keys(), "accepted openings and agreements differ"
    told = defaultdict(lambda: defaultdict(list))
    for type in (
        "entry",
        "invitation",
        "query",
        "draft",
        "closing",
        "handover",
        "handback",
        "agreement",
    ):
        for record, data in written[type]:
            told[record.header("ce_id").partition("-")[0]][type].append((record, data))
    assert told.keys() == accepted.keys(), "an event belongs to no accepted opening"
    _check_every_command_has_its_fate(world, written)
    _check_secrets(world, written)
    for owner in world.owners:
        owner.faults.crash_rate = 0
        owner.restart()
        assert owner.stage.open_count == 0, f"the {owner.service.name} still holds a negotiation"
        assert owner.stored.keys() <= {b"closed"}, "something is left in a store"
    seen = Counter(note.fields.get("code", note.event) for note in bus.notes)
    assert world.inbox_was_harmed or not seen["failed"], "a service failed without a cause"
    for opening, metadata in accepted.items():
        plot, agreement = world.plots[metadata["plot"]], agreements[opening]
        _check_context(plot, metadata, told[opening])
        _check_journal(agreement, told[opening])
        _check_answers_in_time(world, plot, told[opening])
        _check_limits(plot, agreement)
        if plot.is_tender:
            seen += check_tender(world, plot, agreement, told[opening], written["refusal"])
        else:
            seen += check_drafts(world, plot, agreement, told[opening])
            seen["as in process"] += _check_result(world, plot, agreement, told[opening])
        seen[agreement["reason"] or "agreed"] += 1
        seen["requirement met"] += len(plot.script.requirements) if agreement["terms"] else 0
    seen += Counter(_kind(entry["command"]) for _, entry in written["entry"])
    seen["restart"] = world.restarts
    return seen


def _check_receipts(world, written):
    """Each opening has one receipt. Gives the metadata of each accepted one, by its opening id."""
    bus, accepted, holders = world.bus, {}, {}
    receipts = {record.header("ce_id"): data for record, data in written["receipt"]}
    sent = [record for record in bus.history if record.topic == bus.topics.openings]
    assert len(receipts) == len(sent), "an opening has no receipt"
    for record in sent:
        receipt = receipts[f"receipt-{record.partition}-{record.offset}"]
        assert receipt["command"] == record.header("ce_id")
        if record.header("ce_type") != "comity.open":
            continue
        assert receipt["metadata"] == decode(record.value)["metadata"]
        opening, body = holders.get(record.key, (None, None))
        if opening:
            wanted = (opening, None) if record.value == body else (None, "conflict")
            assert (receipt["opening"], receipt["code"]) == wanted, "a taken id was not kept"
            assert receipt["state"] != "new"
        elif receipt["state"] == "new":
            holders[record.key] = receipt["opening"], record.value
            accepted[receipt["opening"]] = receipt["metadata"]
        else:
            is_busy = receipt["code"] == "busy" and world.max_open < len(world.plots)
            is_harmed = world.inbox_was_harmed and receipt["code"] in ("no_inbox", "too_large")
            assert is_busy or is_harmed, f"a sound opening was refused: {receipt['cause']}"
    return accepted


def _check_every_command_has_its_fate(world, written):
    """It is journalled or else refused, and a lie is always refused."""
    refused = {
        tuple(map(int, record.header("ce_id").split("-")[1:])) for record, _ in written["refusal"]
    }
    refused |= {
        (letter["partition"], letter["offset"])
        for _, letter in written["dead_letter"]
        if letter["topic"] == world.bus.topics.proposals
    }
    lies = {place for place, kind in world.kinds.items() if kind == "lie"}
    assert lies <= refused, f"a lie was accepted: {lies - refused}"
    kinds = Counter(_kind(entry["command"]) for _, entry in written["entry"])
    journalled = sum(kinds[type] for type in _PARTY_COMMANDS)
    unrefused = len(world.kinds.keys() - refused)
    # The command that could not be written gives way to a `fail`, unless that was a deadline.
    assert journalled <= unrefused <= journalled + kinds["fail"], "a command was lost or doubled"


def _kind(command):
    return (
        "delegated" if command["type"] == "propose" and "strategy" in command else command["type"]
    )


def _check_secrets(world, written):
    bus = world.bus
    secrets = [(record.topic, data["ticket"].encode()) for record, data in written["invitation"]]
    tickets = [ticket for _, ticket in secrets]
    readers = defaultdict(set)
    for plot in world.plots.values():
        for party, marker in plot.script.markers.items():
            readers[marker.encode()].add(bus.topics.inbox(plot.agents[party]))
    for inbox, ticket in secrets:
        readers[ticket].add(inbox)
    seen_by = defaultdict(list)
    for type in "invitation", "query", "draft", "closing", "refusal", "receipt", "agreement":
        for record, _ in written[type]:
            seen_by["anybody" if type == "refusal" else record.topic].append(record.value)
    for type in "draft", "closing":
        seen_by["anybody"] += [encode(data | {"ticket": ""}) for _, data in written[type]]
    seen_by["anybody"].append(repr(bus.notes).encode())
    for topic, values in seen_by.items():
        text = b"".join(values)
        for secret, allowed in readers.items():
            assert topic in allowed or secret not in text, f"{topic} holds another's secret"
    journal = b"".join(record.value for record, _ in written["entry"])
    assert not any(ticket in journal for ticket in tickets), "a ticket is in the journal"


def _check_context(plot, metadata, told):
    for type, each in told.items():
        for record, data in each:
            assert record.header("traceparent") == (plot.traceparent or "")
            assert type == "entry" or data["metadata"] == metadata
            if "party" in data:
                name = plot.name_in(record)
                is_candidate = plot.is_tender and name != plot.script.data["parties"][0]
                assert data["party"] == ("seller" if is_candidate else name)
    for _, query in told["query"]:
        positions = plot.script.data["playbooks"][query["party"]]["positions"]
        for ask in query["asks"]:
            own, shown = positions[ask["clause"]], ask["position"]
            if isinstance(own["prefer"], list):
                shown = shown | {"prefer": shown.get("preference", [shown["prefer"]] * 2)}
            assert all(value == own.get(field, value) for field, value in shown.items())
        assert query["agents"] == plot.agents


def _check_journal(agreement, told):
    verifier = Verifier()
    *earlier, story = [verifier.feed(record.value) for record, _ in told["entry"]]
    assert story is not None, "the journal is not closed"
    assert not any(earlier)
    assert story.chain.head == agreement["journal_hash"], "the published hash is not the end"
    assert story.outcome.public() == _public(agreement)
    for _, closing in told["closing"]:
        if closing["agents"] != agreement["agents"]:  # a tender's loser
            assert "satisfaction" not in closing, "a loser has the winner's figures"
            continue
        assert _public(closing) == _public(agreement)
        assert closing.get("satisfaction") == story.outcome.satisfaction.get(closing["party"])


def _check_answers_in_time(world, plot, told):
    """If a deadline passed over a party, none of its answers had reached the topic by then."""
    commands = [entry["command"] for _, entry in told["entry"]]
    commands = list(takewhile(lambda command: command["type"] != "draft", commands))
    expired = {command["round"] for command in commands if command["type"] == "deadline"}
    commands = [command for command in commands if command["type"] != "set_strategy"]
    heard = {(each.get("round", 0), each.get("candidate", each.get("party"))) for each in commands}
    for record, seat in told["invitation"] + told["query"]:
        round = seat.get("round", 0)
        if round not in expired or (round, plot.name_in(record)) in heard:
            continue
        due = seat["deadline"]
        if not world.restarts:
            due = max(due, record.timestamp + seat["timeout_ms"] - CLOCK_ERROR_MS)
        for sent in world.bus.logs[world.bus.topics.proposals, seat["partition"]]:
            if sent.timestamp <= due and world.kinds.get((sent.partition, sent.offset)) == "answer":
                answer = decode(sent.value)
                is_this_one = (answer["ticket"], answer.get("round", 0)) == (seat["ticket"], round)
                had_no_room = world.inbox_was_harmed and answer.get("approval")
                assert had_no_room or not is_this_one, "an answer that came in time did not count"


def _check_limits(plot, agreement):
    if agreement["status"] != "agreed":
        return
    terms = agreement["terms"]
    bound = [name for name, agent in plot.agents.items() if agent in agreement["agents"].values()]
    for owner, holds in plot.script.requirements:
        assert owner not in (None, *bound) or holds(terms), "a requirement is broken"
    for allowed in map(plot.script.allowed.get, bound):
        assert terms.keys() == allowed.keys()
        for clause, term in terms.items():
            assert term in allowed[clause], f"{clause} is outside somebody's limits"


def _check_result(world, plot, agreement, told):
    """True if nothing kept the result from being the one in process."""
    assert world.inbox_was_harmed or len(told["closing"]) == len(plot.agents)
    for party in agreement["by"] if agreement["reason"] != "timeout" else ():
        wanted = {"declined": "decliner", "withdrawn": "quitter"}.get(agreement["reason"])
        is_its_own = plot.roles[party] == wanted or (told["draft"] and party in plot.approvers)
        assert is_its_own, "somebody else acted for a party"
    types = {entry["command"]["type"] for _, entry in told["entry"]}
    is_disturbed = types & {"deadline", "decline", "withdraw", "cancel", "reject", "counter"}
    if is_disturbed or agreement["reason"] == "failed" or "reckless" in plot.roles.values():
        return False
    expected = plot.script.expected.model_dump() | {"negotiation": plot.id}
    assert _public(agreement) == _public(expected), "the result is not the one in process"
    return True


def _public(outcome):
    return Result(**outcome).public()
