import re

import pytest
from msgspec.json import encode

import comity
from comity.consent.keys import new_key
from comity_engine import sign
from tests.coordinator.test_drafts import remind, replayed
from tests.simulation.mediator import Mediator
from tests.vectors import TENDER_VECTORS

DEAL = {
    "parties": ["buyer", "seller"],
    "clauses": [{"id": "price", "min": 0, "max": 100}, {"id": "days", "min": 1, "max": 30}],
}


def buyer(days=5, **price):
    return {"positions": {"price": {"prefer": 60, "max": 90} | price, "days": days}}


def seller(least, days=5):
    return {"positions": {"price": {"prefer": 95, "min": least}, "days": days}}


SELLERS = {"acme": seller(40), "bolt": seller(50), "cora": seller(70)}


class Tendering:
    def __init__(self, sellers=SELLERS, deal=DEAL, approving=(), awarding=None, id="n", on=None):
        """A seller whose playbook is None is invited, and does nothing."""
        mediator = self.mediator = on or Mediator()
        self.id, [self.party] = id, set(deal["parties"]) - {"buyer"}
        for name in sellers:
            mediator.bus.add_inbox(name)
        receipt = mediator.open(id, deal, candidates={self.party: list(sellers)})
        assert receipt["state"] == "new", receipt["cause"]
        for name, playbook in ({"buyer": awarding or buyer()} | sellers).items():
            if playbook:
                assert (
                    self.send(name, "join", playbook=playbook, approval=name in approving) is None
                )

    def send(self, agent, type, **fields):
        [seat, *_] = self.mediator.events("invitation", self.id, agent)
        ticket = {name: seat[name] for name in ("negotiation", "party", "ticket")}
        refusal = self.mediator.send({"type": type, "agent": agent, **ticket, **fields})
        self.mediator.finish_searches()
        return refusal

    def draft(self, agent):
        return self.mediator.events("draft", self.id, agent)[-1]

    def closing(self, agent):
        [closing] = self.mediator.events("closing", self.id, agent)
        return closing

    @property
    def agreement(self):
        [agreement] = self.mediator.events("agreement", self.id)
        return agreement


def test_every_vector_holds_on_the_bus_and_its_journal_verifies(tmp_path):
    for vector in TENDER_VECTORS:
        scenario = comity.load(vector["scenario"])
        [(party, by_name)] = vector["scenario"]["candidates"].items()
        [own] = vector["scenario"]["playbooks"].values()
        assert party != "buyer"
        tender = Tendering(dict(sorted(by_name.items())), scenario.deal.as_data(), awarding=own)

        assert tender.agreement | vector["expected"] == tender.agreement
        assert tender.agreement["terms"] in vector.get("any_of", [{}])
        outcome = replayed(tender.mediator, tmp_path).outcome
        assert outcome.model_copy(update={"negotiation": "local"}) == comity.negotiate(scenario)


def test_the_best_bid_wins_at_the_next_best_and_each_side_is_told_its_part():
    tender = Tendering()

    assert (tender.agreement["winner"], tender.agreement["terms"]["price"]) == ("acme", "50")
    assert tender.agreement["agents"] == {"buyer": "buyer", "seller": "acme"}
    assert (tender.closing("buyer")["bids"], tender.closing("buyer")["satisfaction"]) == (3, 105)
    assert "bids" not in tender.closing("acme")
    for loser in "bolt", "cora":
        closing = tender.closing(loser)
        assert (closing["reason"], closing["terms"], closing["all_joined"]) == (
            "not_awarded",
            {},
            True,
        )
        assert closing["agents"] == {"buyer": "buyer", "seller": loser}


@pytest.mark.parametrize("me", ["acme", "bolt"])
def test_a_candidate_is_sent_the_same_whoever_else_lost(me):
    def sent(others):
        tender = Tendering({"acme": seller(40), "bolt": seller(50)} | others, approving=["acme"])
        tender.send("acme", "accept", draft=1)
        inbox = [r for r in tender.mediator.bus.history if r.topic.endswith(f".inbox.{me}")]
        texts = [f"{record.headers} {record.value}" for record in inbox]
        return [re.sub(r"[0-9a-f]{16,}|\b\d{13}\b", "", text) for text in texts]

    assert sent({}) == sent({"cora": seller(70)}) == sent({"x": seller(95), "yy": seller(60)})


def test_those_who_decline_withdraw_or_are_late_make_no_bid_and_end_nothing(tmp_path):
    tender = Tendering({"acme": seller(10), "bolt": None, "cora": None, "dune": seller(70)})
    assert tender.send("acme", "withdraw") is None
    assert tender.send("bolt", "decline") is None
    assert tender.send("bolt", "join", playbook=seller(0))["code"] == "late"
    tender.mediator.wait(301_000)
    tender.mediator.finish_searches()

    assert (tender.agreement["winner"], tender.closing("buyer")["bids"]) == ("dune", 1)
    assert [tender.closing(name)["reason"] for name in ("acme", "bolt", "cora")] == [
        "not_awarded"
    ] * 3
    assert (
        comity.DeadlineMissed(0, "seller", None, "cora")
        in replayed(tender.mediator, tmp_path).outcome.history
    )


@pytest.mark.parametrize(("small", "reason"), [("cora", None), ("acme", "failed")])
def test_an_inbox_too_small_for_its_closing_stops_the_award_only_if_it_is_the_winners(
    small, reason
):
    tender = Tendering(SELLERS | {"dune": None})
    tender.mediator.bus.limits[tender.mediator.topics.inbox(small)] = 200
    tender.send("dune", "decline")

    assert tender.agreement["reason"] == tender.closing("buyer")["reason"] == reason
    assert tender.closing("bolt")["reason"] == (reason or "not_awarded")


def test_with_no_bid_the_candidates_hear_only_that_they_lost():
    tender = Tendering({"acme": seller(91), "bolt": seller(95)})

    assert (tender.agreement["reason"], tender.closing("buyer")["bids"]) == ("no_bid", 0)
    assert tender.closing("acme")["reason"] == "not_awarded"


def test_a_ticket_speaks_for_its_own_candidate_alone():
    tender = Tendering({"acme": None, "bolt": None})
    tender.send("acme", "decline", candidate="bolt")

    assert tender.send("bolt", "decline", party="buyer")["code"] == "forbidden"
    tender.send("bolt", "join", playbook=seller(50))
    assert tender.agreement["winner"] == "bolt"


def test_a_bid_that_can_be_taken_back_squeezes_only_another_such():
    def price(*approving):
        tender = Tendering({"acme": seller(40), "bolt": seller(50)}, approving=approving)
        return (tender.draft("acme") if "acme" in approving else tender.agreement)["terms"]["price"]

    alone = Tendering({"acme": seller(40)}).agreement["terms"]["price"]
    assert price("bolt") == alone != price() == price("acme", "bolt") == "50"


def test_a_winner_that_rejects_or_is_silent_drops_out_and_no_acceptance_carries_over(tmp_path):
    signed, key = DEAL | {"settings": {"signatures": True}}, new_key()
    tender = Tendering(deal=signed)

    def accept(agent):
        draft = tender.draft(agent)
        signature = sign(draft["document"], draft["party"], key)
        return {"draft": draft["number"], "signature": signature}

    assert tender.send("buyer", "accept", **(first := accept("buyer"))) is None
    assert tender.send("bolt", "accept", **accept("acme"))["code"] == "late"
    tender.send("acme", "reject", draft=1)
    tender.mediator.restart()
    assert (tender.draft("bolt")["number"], tender.draft("buyer")["number"]) == (1, 2)
    assert tender.send("buyer", "accept", **first)["code"] == "late"
    tender.send("buyer", "accept", **accept("buyer"))
    tender.mediator.wait(604_801_000)
    tender.mediator.finish_searches()
    for agent in "buyer", "cora":
        assert tender.send(agent, "accept", **accept(agent)) is None

    assert (tender.agreement["winner"], tender.closing("acme")["reason"]) == ("cora", "not_awarded")
    assert tender.closing("cora")["certificate"]["document"]["agents"]["seller"] == "cora"
    assert "certificate" not in tender.closing("bolt")
    assert replayed(tender.mediator, tmp_path).outcome.winner == "cora"


def test_if_the_awarding_party_rejects_only_the_winner_hears_so(tmp_path):
    tender = Tendering(approving=["buyer"])
    tender.send("buyer", "reject", draft=1)

    reasons = [tender.closing(name)["reason"] for name in ("buyer", "acme", "bolt")]
    assert reasons == ["rejected", "rejected", "not_awarded"]
    assert replayed(tender.mediator, tmp_path).outcome.last_award == "acme"


@pytest.mark.parametrize(
    ("agent", "playbook"), [("acme", seller(45, days=20)), ("buyer", buyer(prefer=85, max=100))]
)
def test_after_a_counter_the_floor_stays_as_the_first_playbook_measures_it(
    agent, playbook, tmp_path
):
    tender = Tendering(approving=["buyer", *SELLERS])
    tender.send(agent, "counter", draft=1, playbook=playbook)
    tender.send("buyer" if agent == "acme" else "acme", "accept", draft=1)

    draft = tender.draft("buyer")
    price, days = int(draft["terms"]["price"]), int(draft["terms"]["days"])
    assert (draft["number"], draft["repeats"]) == (2, None)
    assert (60 - price) / 100 - abs(days - 5) / 29 >= 0.1
    for each in "buyer", "acme":
        tender.send(each, "accept", draft=2)
    assert replayed(tender.mediator, tmp_path).outcome.terms == draft["terms"]


def test_no_refusal_tells_a_candidate_without_a_draft_how_the_tender_stands():
    tender = Tendering(SELLERS | {"dune": None}, approving=["buyer", "bolt"])
    probes = {"accept": {"draft": 1, "signature": "x"}, "hold": {"draft": 9}, "decline": {}}
    probes["join"] = {"playbook": seller(0)}

    def refusals(*more):
        return {
            tuple(map(tender.send(name, type, **probes.get(type, {})).get, ("code", "cause")))
            for name in SELLERS
            for type in (*probes, *more)
        }

    while_joining = refusals()
    tender.send("dune", "decline")
    while_approving = refusals("withdraw")
    tender.mediator.resolvers.clear()
    tender.send("buyer", "counter", draft=1, playbook=buyer(max=80))

    assert tender.draft("buyer")["document"]["agents"]["seller"] == "acme"
    assert while_joining == while_approving == refusals("withdraw")
    assert len(while_joining) == 1


def test_a_reminder_does_not_tell_when_a_rival_answered():
    tender = Tendering({"acme": None, "bolt": None})
    tender.mediator.wait(5000)
    tender.send("acme", "decline")
    remind(tender.mediator, "bolt")

    first, again = tender.mediator.events("invitation", "n", "bolt")
    assert first == again


def test_a_hundred_candidates_with_the_longest_names_and_playbooks_fit_through_a_counter():
    mediator, clauses = Mediator(max_record_bytes=2**20), [f"c{n}" for n in range(10)]
    deal = DEAL | {"clauses": [{"id": id, "min": 0, "max": 100} for id in clauses]}
    guests = [f"guest:{n:x>254}" for n in range(100)]
    notes = {f"{n:€>200}": "€" * 200 for n in range(16)}
    receipt = mediator.open("n", deal, candidates={"seller": guests}, metadata=notes)
    assert receipt["state"] == "new", receipt["cause"]
    [own, *tickets] = mediator.events("invitation")

    def send(seat, type, prefer=None, **fields):
        if prefer is not None:
            playbook = {"positions": dict.fromkeys(clauses, prefer), "require": ["c0 >= 0"]}
            size = len(encode(comity.load_playbook(playbook).as_data()))
            spare = own["playbook_budget_bytes"] - size - 100
            playbook["require"] += [f"c0 >={' ' * 90}0"] * (spare // 99)
            fields["playbook"] = playbook
        ticket = {name: seat[name] for name in ("negotiation", "party", "ticket")}
        assert mediator.send({"type": type, "agent": "buyer", **ticket, **fields}) is None
        mediator.finish_searches()

    for seat in own, *tickets:
        send(seat, "join", 0 if seat is own else 50, approval=True)
    send(own, "counter", 10, draft=1)
    send(tickets[0], "counter", 40, draft=1)
    for seat in own, tickets[0]:
        send(seat, "accept", draft=2)

    assert mediator.events("agreement")[0]["agents"]["seller"] == guests[0]
    assert (len(mediator.events("closing")), mediator.events("dead_letter")) == (101, [])
    assert max(len(record.value or b"") for record in mediator.bus.history) > 0.8 * 2**20
    wide = {"seller": [f"guest:{n:€>254}" for n in range(100)]}
    assert "names are too long" in mediator.open("m", deal, candidates=wide)["cause"]
