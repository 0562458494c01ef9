"""Whatever is accepted fits at every later step, even at the least limit that takes it."""

import re
from decimal import Decimal, localcontext

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.json import encode

import comity
from comity.coordinator.budget import sizes_of
from comity_engine import NeedsTime, point_deal
from tests.rig.parties import PLAYBOOKS
from tests.simulation.mediator import Mediator

TRACE = f"00-{'a' * 32}-{'b' * 16}-01"
LONGEST_NUMBER = "9" * 40 + "." + "9" * 40


def awkward_scenario(rng):
    """Long ids of characters that take up to six bytes in JSON, and the longest numbers."""

    def name(number, lengths):
        return str(number) + rng.choice('xé𝄞"\x01') * rng.choice(lengths)

    sizes = [rng.choice([[0], [0], [1, 20], [150]]) for _ in range(3)]
    parties = [name(n, sizes[0]) for n in range(rng.choice([2, 2, 3, 12]))]
    clauses, playbooks = [], {party: {"positions": {}} for party in parties}
    share_of_choices = rng.choice([0, 0.5, 1])
    priority, blocked = rng.choice(["1", LONGEST_NUMBER, LONGEST_NUMBER]), rng.random() < 0.15
    for number in range(rng.choice([1, 3, 60 // len(parties), 240 // len(parties)])):
        if rng.random() < share_of_choices:
            values = [name(n, sizes[2]) for n in range(rng.choice([3, 9]))]
            clause = {"options": values, "ordered": rng.random() < 0.8}
            limits = {"acceptable": values[:1] + values[2:]}
        elif rng.random() < 0.2:
            values, limits = ["0001-01-01", "9999-12-31"], {}
            clause = {"min": values[0], "max": values[1]}
        else:
            whole, tail = rng.choice([("", ""), ("-" + "9" * 25, ""), ("-" + "9" * 25, "3" * 40)])
            low, high = (f"{whole}{digits}.{tail}" for digits in ("0" * 15, "9" * 15))
            values = [high, low] if whole else [low, high]
            clause, limits = {"min": values[0], "max": values[1]}, {}
        clauses.append({"id": name(number, sizes[1]), **clause})
        for index, party in enumerate(parties):
            prefer = values[-(index % 2)]
            own = {"min": prefer, "max": prefer} if blocked and not limits else limits
            if not own and rng.random() < 0.5:  # the preference then is a range
                prefer = beside(values, index % 2)
                own = {"min": values[0]} if index % 2 else {"max": values[1]}
            position = {"prefer": prefer, "firmness": 1, "priority": priority, **own}
            playbooks[party]["positions"][clauses[-1]["id"]] = position
    deal = {"parties": parties, "clauses": clauses, "settings": {"max_rounds": 2}}
    for holder in deal, *playbooks.values():
        if rng.random() < 0.2:
            holder["require"] = [{"if": "1 < 2" + "\x1f" * 900, "then": "2 < 3"}] * 20
    return deal, playbooks


def beside(ends, high):
    """The point next to one end of a number or a date."""
    if ends[0] == "0001-01-01":
        return "9999-12-30" if high else "0001-01-02"
    with localcontext(prec=100):
        return f"{Decimal(ends[high]) + (-1 if high else 1):f}"


def at_the_least_limit(id, fields, playbooks, here):
    """Raises the limit by what each refusal says is lacking, until everything is accepted."""
    limit = 4000
    while True:
        mediator = Mediator(max_record_bytes=limit, namespace="n" * 100, here=here)
        mediator.bus.limits[mediator.topics.receipts] = 2**16  # the least that can really be set
        mediator.restart()
        for agent in fields["agents"].values():
            mediator.bus.add_inbox(agent)
        answer = mediator.open(id, traceparent=TRACE, **fields)
        if not answer["code"]:
            budget = mediator.events("invitation")[0]["playbook_budget_bytes"]
            lacking = max(len(encode(playbook)) for playbook in playbooks.values()) + 12 - budget
            if lacking <= 0:
                return mediator
            limit += lacking * len(playbooks)
        else:
            assert answer["code"] == "too_large", answer
            needed = re.search(r"([\d,]+) bytes", answer["cause"])[1]
            limit = int(needed.replace(",", ""))


def needs_time(handover):
    raise NeedsTime


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_an_accepted_deal_with_accepted_playbooks_fits_to_the_end(rng):
    deal, playbooks = awkward_scenario(rng)
    id, length = rng.choice(["n", "𝄞" * 200, "𝄞" * 200]), rng.choice([1, 98])
    fields = {
        "deal": deal,
        "agents": {party: f"{n}{'a' * length}" for n, party in enumerate(deal["parties"])},
        "metadata": {f"{n}": chr(1) * 200 for n in range(rng.choice([0, 0, 16]))},
    }
    mediator = at_the_least_limit(id, fields, playbooks, needs_time)

    for party in playbooks:
        assert mediator.send(mediator.join(party, id, playbooks)) is None
    mediator.bargain(id)
    mediator.finish_searches()

    [agreement] = mediator.events("agreement")
    assert agreement["reason"] in (None, "limits"), mediator.bus.notes[-3:]
    assert len(mediator.events("closing")) == len(playbooks)
    assert all(map(mediator.bus.takes, mediator.bus.history[1:]))


@settings(max_examples=100)
@given(st.randoms(use_true_random=True))
def test_no_part_of_a_record_is_larger_than_its_sum(rng):
    deal, playbooks = awkward_scenario(rng)
    agents = {party: f"agent-{n}" for n, party in enumerate(playbooks)}
    mediator = Mediator()
    for agent in agents.values():
        mediator.bus.add_inbox(agent)
    mediator.negotiate(deal=deal, playbooks=playbooks, agents=agents)
    mediator.finish_searches()

    def largest(events, *fields):
        brackets = 2
        parts = [[event.get(field, {}) for field in fields] for event in events]
        return max((sum(len(encode(x)) - brackets for x in part) for part in parts), default=0)

    sizes, entries = sizes_of(point_deal(comity.load_deal(deal))), mediator.events("entry")
    closings = mediator.events("closing")
    assert largest(mediator.events("query"), "asks") <= sizes.query
    assert largest([entry["decision"] or {} for entry in entries], "asks") <= sizes.asks
    assert largest([entry["command"] for entry in entries], "offers") <= sizes.proposal
    assert largest([entries[-1]["decision"]["outcome"]], "terms", "clauses") <= sizes.outcome
    assert largest(closings, "blocked", "terms", "clause_satisfaction", "stakes") <= sizes.outcome


def test_a_playbook_of_exactly_the_budget_is_taken_and_one_byte_more_is_refused():
    mediator = Mediator(max_record_bytes=2**16)
    mediator.open()
    budget = mediator.events("invitation")[0]["playbook_budget_bytes"]

    def padded(party, size):
        position = {"prefer": "84", "priority": "1"}
        spaces = size - len(encode({"version": 1, "positions": {"price": position}}))
        playbook = {"positions": {"price" + " " * spaces: position}}
        return mediator.join(party, playbooks={party: playbook})

    refusal = mediator.send(padded("buyer", budget + 1))
    taken = [mediator.send(padded(party, budget)) for party in PLAYBOOKS]

    assert refusal["code"] == "too_large"
    assert f"takes {budget + 1:,} bytes, and this deal leaves {budget:,}" in refusal["cause"]
    assert taken == [None, None]
    assert mediator.events("agreement")[0]["terms"] == {"price": "84"}
