"""Tenders over HTTP. What a candidate gets must not depend on its rivals."""

import json

import pytest

import comity
from comity.consent.keys import new_key
from comity.errors import Refused
from comity_contracts.commands import Decline, Extend
from comity_contracts.journal import Deadline
from comity_contracts.playbook import Playbook
from comity_engine import StateMachine, Story, Tender, point_deal, point_playbook, sign
from comity_engine.journal.writing import entry_hash
from tests.engine.drafts import NOW, answer, resolved
from tests.gateway.in_memory import InMemory, lines_of, until_closed, until_ready
from tests.rig.callers import Caller, fresh, holder, path, problem

DEAL = {"parties": ["buyer", "vendor"], "clauses": [{"id": "price", "min": 0, "max": 1_000_000}]}
BUYER = {"positions": {"price": {"prefer": 100_000, "max": 987_651}}}


def vendor(least):
    """A limit may become a rival's term, so the value that marks a playbook is its priority."""
    return {"positions": {"price": {"prefer": 900_000, "min": least, "priority": f"1.{least}"}}}


class Watched:
    """A tender that is played step by step, with each change in what `me` is shown."""

    def __init__(self, *rivals):
        deal, names = comity.Deal.model_validate(DEAL), {name: name for name in ("me", *rivals)}
        self.points = point_deal(deal)
        tender = Tender.of(self.points, candidates := {"vendor": names})
        self.story = story = Story(deal, StateMachine("n", self.points, NOW, None, tender))
        story.agents, story.candidates = {"buyer": "buyer"}, candidates
        story.fix_opening("salt")
        self.gateway, self.shown = InMemory(), []
        self.me = self.gateway.grant("me")

    async def look(self):
        for line in lines_of(self.story)[self.gateway.offset :]:
            self.gateway.read([line])
            page, view = await self.me.page(search="n"), await self.me.view("n")
            seen = await self.me.detail("n"), page, view, await self._messages()
            shown = self._without_hashes(repr(seen))
            self.shown += [shown] * (shown not in self.shown[-1:])

    async def _messages(self):
        """Those of its inbox and its agreements. It closes when it closes."""
        feeds = [
            self.gateway.feeds.of(self.me._grant, "0", is_inbox=each) for each in (True, False)
        ]
        return [[each | {"at": 0} for each in await until_ready(feed)] for feed in feeds]

    def _without_hashes(self, text):
        return text.replace(self.story.opening, "").replace(self.last_hash(), "")

    def last_hash(self):
        return entry_hash(lines_of(self.story)[-1])

    def join(self, name, playbook, approval=True):
        book, is_buyer = Playbook.model_validate(playbook), name == "buyer"
        party = self.points.parties.index("buyer" if is_buyer else "vendor", ())
        points = point_playbook(self.points, book)
        self.story.join(party, book, points, True, approval, None if is_buyer else name)
        resolved(self.story)

    async def all_shown(self):
        await self.look()
        events = await until_closed(self.gateway.streams.of_all(self.me._grant, "me", "0"))
        del events[-1].data["at"]  # it closes when it closes
        return [*self.shown, self._without_hashes(json.dumps(events))]


async def test_a_loser_is_shown_the_same_whatever_its_rivals_are_and_do():
    quick, slow = Watched("acme"), Watched("bolt", "cora", "dune", "echo")
    for tender in quick, slow:
        tender.join("buyer", BUYER)
        tender.join("me", vendor(800_000))

    quick.join("acme", vendor(200_000), approval=False)
    answer(quick.story, "buyer", "accept")

    slow.join("bolt", vendor(300_000))
    slow.join("cora", vendor(400_000))
    slow.story.take(Decline(party="vendor", candidate="dune"))
    slow.story.take(Deadline(round=0), slow.story.machine.deadline)
    resolved(slow.story)
    slow.story.take(Extend(seconds=60, id="for bolt"))
    answer(slow.story, "vendor", "reject")
    for party in "buyer", "vendor":
        answer(slow.story, party, "accept")

    assert await quick.all_shown() == await slow.all_shown()
    assert (await slow.me.detail("n")).reason == "not_awarded"
    assert (await slow.gateway.session("buyer").detail("n")).winner == "cora"
    with pytest.raises(Refused, match="no deal"):
        await slow.me.certificate("n")


async def test_a_second_winner_is_shown_what_a_first_would_be():
    first, second = Watched(), Watched("bolt")
    for tender in first, second:
        tender.join("buyer", BUYER)
        tender.join("me", vendor(500_000))
    second.join("bolt", vendor(200_000))
    answer(second.story, "vendor", (vendor(600_000), None))
    answer(second.story, "buyer", "accept")
    answer(second.story, "vendor", "reject")

    for tender in first, second:
        for party in "vendor", "buyer":
            answer(tender.story, party, "accept")

    assert await first.all_shown() == await second.all_shown()
    detail = await second.gateway.session("buyer").detail("n")
    assert [each.number for each in detail.drafts] == [1, 2, 3]
    assert [each.number for each in (await second.gateway.grant("bolt").detail("n")).drafts] == [
        1,
        2,
    ]


@pytest.fixture(scope="module")
def buyer(table):
    return Caller.new(table.deployment, table.gateway, table.buyer.name, opener=True)


def open_tender(buyer, candidates, deal=DEAL):
    opening = {"deal": deal, "agents": {"buyer": buyer.name}, "candidates": {"vendor": candidates}}
    buyer.put(path(id := fresh("tender")), json=opening).raise_for_status()
    return id, opening


def test_an_agent_a_mandate_and_guests_bid_and_none_gets_anything_of_another(
    table, buyer, tmp_path
):
    mandated = holder(table, tmp_path, deal=DEAL, playbook=vendor(612_347))
    guests = [f"guest:{name}" for name in ("Quillon", "Wexford", "Yarrow")]
    id, opening = open_tender(buyer, [table.vendor.name, mandated.name, *guests])
    winner, decliner, leaver = (buyer.link(id, each) for each in guests)
    markers = {
        table.vendor: [table.vendor.name, "1.212347"],
        mandated: [mandated.name, "1.612347"],
        winner: ["Quillon", "1.312347"],
        decliner: ["Wexford", "too busy"],
        leaver: ["Yarrow", "1.112347"],
    }
    seen = dict.fromkeys(markers, "")

    def did(caller, response, status=200):
        assert response.status_code == status, response.text
        seen[caller] += response.text
        for each in seen:
            steps = "", "/view", "/certificate", "/contract.html"
            seen[each] += "".join(each.get(path(id, step)).text for step in steps)

    assert buyer.put(path(id), json=opening).status_code == 200
    did(leaver, leaver.join(id, vendor(112_347)))
    did(leaver, leaver.post(path(id, "/withdraw")))
    assert (leaver.read(id)["left"], leaver.read(id)["status"]) == ("withdraw", "open")
    did(decliner, decliner.post(path(id, "/decline"), json={"reason": "too busy"}))
    did(mandated, mandated.join(id))
    did(winner, winner.join(id, vendor(312_347), approval=True))
    did(table.vendor, table.vendor.join(id, vendor(212_347), approval=True))
    assert buyer.join(id, BUYER, approval=True).json()["candidates"] == opening["candidates"]
    table.vendor.draft(id, 1)
    did(winner, winner.answer(id, "accept", 1), 409)
    assert "too late to withdraw" in winner.post(path(id, "/withdraw")).json()["detail"]
    did(table.vendor, table.vendor.answer(id, "reject", 1))
    signature = sign(winner.draft(id, 1)["document"], "vendor", new_key())
    did(winner, winner.answer(id, "accept", 1, signature=signature))
    buyer.answer(id, "accept", 2).raise_for_status()

    result = buyer.result(id)
    assert (result["winner"], result["bids"], buyer.read(id)["bids"]) == ("Quillon", 2, 2)
    assert buyer.read(id)["agents"]["vendor"] == guests[0]
    assert winner.result(id)["terms"] == result["terms"]
    did(winner, winner.get(path(id, "/certificate")))
    assert winner.read(id, "/certificate") == buyer.read(id, "/certificate")
    for caller in markers.keys() - {winner}:
        assert (caller.result(id)["reason"], caller.read(id)["tender"]) == ("not_awarded", True)
        assert problem(caller.get(path(id, "/contract.docx"))) == (409, "not_agreed")
    for caller in markers:
        text = (
            seen[caller] + json.dumps(caller.all_events(id)) + caller.get("/v1/negotiations").text
        )
        others = [value for each in markers.keys() - {caller} for value in markers[each]]
        secret = [*others, "987651", '"bids":2', '"bids": 2', '"candidates"']
        assert markers[caller][0] in text
        assert [value for value in secret if value in text.replace(",", "")] == []
    for name in "quillon", table.vendor.name:
        found = mandated.get("/v1/negotiations", params={"search": name}).json()
        assert (found["negotiations"], found["counts"]["no_deal"]) == ([], 0)
        assert buyer.get("/v1/negotiations", params={"search": f"{id} {name}"}).json()[
            "negotiations"
        ]


def test_a_tender_is_opened_by_the_party_that_awards_among_candidates_that_exist(table, buyer):
    def refusal(**opening):
        return buyer.put(path(fresh("tender")), json={"deal": DEAL, **opening})

    as_candidate = refusal(agents={"buyer": table.vendor.name}, candidates={"vendor": [buyer.name]})
    unknown = refusal(agents={"buyer": buyer.name}, candidates={"vendor": ["guest:a", "nobody"]})
    id, opening = open_tender(buyer, ["guest:a", "guest:b"])
    changed = buyer.put(path(id), json=opening | {"candidates": {"vendor": ["guest:a"]}})

    assert problem(as_candidate) == (403, "forbidden")
    assert unknown.json()["errors"][0]["pointer"] == "#/candidates/vendor/nobody"
    assert problem(changed) == (409, "conflict")
    assert table.operator.read(id)["waiting_for"] == ["a", "b", "buyer"]
