"""Judges a namespace by its topics alone, as librdkafka reads them with `read_committed`."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from hashlib import sha256

import comity
from comity_engine import canonical, signer
from tests.faults.deals import (
    AGENTS,
    APPROVER,
    LATECOMER,
    TENDERS,
    agents_of,
    approval,
    conduct_of,
    manner_of,
    scenario_of,
)
from tests.rig.outsider import read_topic
from tests.rig.tenders import Course, tender_violations

VIOLATIONS = [
    "lost",
    "doubled",
    "different",
    "broken journal",
    "false deadline",
    "wrong closings",
    "no consent",
    "second award",
    "rival told of",
]

_PUBLIC = ["status", "reason", "blocked", "by", "rounds", "terms"]
_CANCELLED = comity.Outcome(
    negotiation="", status="no_deal", reason="cancelled", rounds=0
).model_dump(exclude={"negotiation"})
_READ_TIMEOUT_S = 300


@dataclass
class Evidence:
    """Each field is by negotiation."""

    accepted: dict[str, set[str]]
    """The opening ids on its receipts."""
    agreements: dict[str, list[dict]]
    journals: dict[str, list[bytes]]
    closings: dict[str, list[tuple[str, dict]]]
    """With the agent whose inbox holds each."""
    answered_at: dict[str, dict[tuple[str, int], int]]
    """By party (in a tender, by agent) and round: the broker's stamp on the first such answer."""


@dataclass
class Verdict:
    negotiations: int = 0
    missed_in: set[str] = field(default_factory=set)
    """Negotiations in which an answer truly was not on the bus in time."""
    waiting_answers: int = 0
    """Answers that were on the bus in time, and were counted though read after their deadline."""
    violations: list[tuple[str, str]] = field(default_factory=list)
    """The kind, and where it was found."""

    @property
    def missed_deadlines(self):
        return len(self.missed_in)


def check(deployment, opened):
    return judge(gather(deployment), opened)


def gather(deployment):
    def records(topic):
        for record in read_topic(deployment.kafka, deployment.topic(topic), _READ_TIMEOUT_S):
            yield record.key().decode(), record.value(), record.timestamp()[1]

    evidence = Evidence(*map(defaultdict, (set, list, list, list, dict)))
    for id, value, _ in records("receipts"):
        if opening := json.loads(value)["opening"]:
            evidence.accepted[id].add(opening)
    for id, value, _ in records("agreements"):
        evidence.agreements[id].append(json.loads(value))
    for id, value, _ in records("journal"):
        evidence.journals[id].append(value)
    for id, value, stamp in records("proposals"):
        if (command := json.loads(value))["type"] in ("join", "propose", "decline"):
            sender = command["agent" if manner_of(id) in TENDERS else "party"]
            evidence.answered_at[id].setdefault((sender, command.get("round", 0)), stamp)
    cast = {agent for id in evidence.accepted for agent in agents_of(id).values()}
    for agent in cast.intersection([*AGENTS, LATECOMER]):
        for id, value, _ in records(f"inbox.{agent}"):
            if (event := json.loads(value))["type"] == "closing":
                evidence.closings[id].append((agent, event))
    return evidence


def judge(evidence, opened):
    """`opened` holds the ids that an opener was told were accepted."""
    verdict = Verdict()
    for id in sorted({*opened, *evidence.accepted, *evidence.agreements, *evidence.journals}):
        verdict.negotiations += 1
        verdict.violations += [(kind, id) for kind in _violations(evidence, id, verdict)]
    return verdict


def _violations(evidence, id, verdict):
    agreements, lines = evidence.agreements[id], evidence.journals[id]
    if not agreements:
        yield "lost"
        return
    agreement, entries = agreements[0], [json.loads(line) for line in lines]
    if len(agreements) > 1 or evidence.accepted[id] != {agreement["opening"]}:
        yield "doubled"
    if not _is_one_chain(lines, entries, agreement["journal_hash"]):
        yield "broken journal"
        return
    if manner_of(id) in TENDERS:
        yield from _tender_violations(evidence, id, entries)
        return

    missed = set()
    for round, due, late, entry in _waits(entries, scenario_of(id).deal):
        stamps = [evidence.answered_at[id].get((party, round), float("inf")) for party in late]
        if entry["command"]["type"] == "deadline":
            missed.update((party, round) for party in late)
            if entry["at"] < due or min(stamps) <= due:
                yield "false deadline"
        else:
            verdict.waiting_answers += stamps[0] <= due < entry["at"]
    if missed:
        verdict.missed_in.add(id)

    approver = next((party for party, agent in agents_of(id).items() if agent == APPROVER), None)
    expected = _outcome(id.rpartition("-")[0], frozenset(missed), approver) | {"negotiation": id}
    if manner_of(id) == "cancelled" and (expected["terms"] or agreement["reason"] == "cancelled"):
        expected |= _CANCELLED | {"rounds": agreement["rounds"]}  # it may come at any moment
    if (
        approver
        and agreement["terms"]
        and not _has_consent(entries, approver, evidence.closings[id])
    ):
        yield "no consent"
    if entries[-1]["decision"]["outcome"] != expected or _public(agreement) != _public(expected):
        yield "different"

    closings = evidence.closings[id]
    recipients = Counter((closing["party"], agent) for agent, closing in closings)
    if recipients != Counter(agents_of(id).items()) or any(
        _public(closing) != _public(agreement)
        or closing.get("satisfaction") != expected["satisfaction"].get(closing["party"])
        for _, closing in closings
    ):
        yield "wrong closings"


def _tender_violations(evidence, id, entries):
    [agreement, *_], course = evidence.agreements[id], Course(entries)
    yield from tender_violations(entries, agreement, evidence.closings[id])
    due = entries[0]["at"] + 1000 * scenario_of(id).settings.join_timeout
    for name, reason in (course.left | {course.awarding: course.reason}).items():
        agent = agents_of(id)[name]
        if reason == "timeout":
            if evidence.answered_at[id].get((agent, 0), float("inf")) <= due:
                yield "false deadline"
        elif reason != conduct_of(id, agent):
            yield "different"
    for party, agent in agreement["agents"].items() if agreement["terms"] else ():
        closing = dict(evidence.closings[id]).get(agent)
        if (
            agent == APPROVER
            and closing
            and not _is_signed(closing["certificate"], party, agreement["terms"])
        ):
            yield "no consent"


def _has_consent(entries, approver, closings):
    """The approver signed the last draft, and no party that was bound lost by a counter."""
    first, *_ = drafts = [
        e["command"]["outcome"] for e in entries if e["command"]["type"] == "draft"
    ]
    accept, end = entries[-2]["command"], entries[-1]["decision"]["outcome"]
    bound = end["satisfaction"].keys() - {approver}
    return (
        (accept["type"], accept.get("party"), accept.get("draft"))
        == ("accept", approver, len(drafts))
        and all(end["satisfaction"][party] >= first["satisfaction"][party] for party in bound)
        and all(
            _is_signed(closing["certificate"], approver, end["terms"]) for _, closing in closings
        )
    )


def _is_signed(certificate, party, terms):
    document, signature = (
        certificate["document"],
        certificate["consent"][party].get("signature", ""),
    )
    with suppress(comity.BadInput):
        return signer(signature, canonical(document), party) and document["terms"] == terms
    return False


def _is_one_chain(lines, entries, published_hash):
    hashes = [None, *(sha256(line).hexdigest() for line in lines)]
    links = [(entry["number"], entry["previous"]) for entry in entries]
    return links == list(enumerate(hashes[:-1])) and hashes[-1] == published_hash


def _waits(entries, deal):
    """For each answer or deadline: its round, when that was due, whom it is about, the entry."""
    round, owing = 0, set(deal.parties)
    due = entries[0]["at"] + 1000 * deal.settings.join_timeout
    for entry in entries:
        command, decision = entry["command"], entry["decision"] or {}
        if command["type"] in ("join", "propose"):
            owing.discard(command["party"])
            yield round, due, {command["party"]}, entry
        elif command["type"] == "deadline":
            yield round, due, owing, entry
        if decision.get("type") == "round":
            round, owing = decision["round"], {ask["party"] for ask in decision["asks"]}
            due = entry["at"] + 1000 * deal.settings.round_timeout


@cache
def _outcome(manner_and_deal, missed, approver):
    """In process. A missed deadline excuses nothing else: it counts as conceding nothing."""

    def strategy(query):
        return {} if (query.party, query.round) in missed else comity.concede(query)

    strategies = {party: strategy for party, _ in missed}
    id = f"{manner_and_deal}-0"
    approvals = {approver: partial(approval, id)} if approver else {}
    return comity.negotiate(scenario_of(id), strategies, approvals=approvals).model_dump(
        mode="json"
    )


def _public(result):
    return [result[name] for name in _PUBLIC]
