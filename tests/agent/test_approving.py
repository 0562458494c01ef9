"""An agent's answers to drafts, from a true mediator and from one that lies."""

import asyncio

import pytest

import comity
from comity.agent.approving import Approving
from comity.agent.counting import Counting
from comity.agent.handlers import Handlers
from comity.agent.session import Session
from comity.consent.keys import new_key
from comity.mandates.count import Caps
from comity.mandates.mandate import Mandate
from comity_engine import canonical, signer
from tests.agent.test_session import Inbox, settle
from tests.coordinator.test_drafts import DEAL, PLAYBOOKS, answer, drafted
from tests.embedded.test_approval import BUYER, CHEAPER, VENDOR, Recorder, Script
from tests.rig.parties import until

KEY = new_key()
[DRAFT] = drafted(["buyer"]).events("draft")


def agent(approve=None, key=KEY, party="buyer", playbook=None, deals=None, deal=DEAL):
    deal, inbox = comity.load_deal(deal), Inbox(None)
    mandate, playbook = (
        Mandate(deal, party, None),
        playbook or comity.load_playbook(PLAYBOOKS[party]),
    )
    inbox.counting = deals and Counting(party, mandate, Caps(deals))
    approving = Approving(party, approve, key) if approve or key else None
    handlers = Handlers(mandate, playbook, None, None, inbox.counting, approving)
    inbox.session = Session(handlers)
    return inbox


async def answers(inbox, *drafts):
    for draft in drafts:
        inbox.write("draft", draft["negotiation"], **draft)
        await settle(inbox)
    return [command["type"] for command in inbox.commands]


def awaiting(function):
    async def approve(draft):
        return function(draft)

    return approve


def with_document(**changes):
    return DRAFT | {"document": DRAFT["document"] | changes}


def with_terms(**terms):
    terms = DRAFT["terms"] | terms
    return with_document(terms=terms) | {"terms": terms}


async def test_with_a_key_it_signs_a_draft_that_keeps_to_its_playbook():
    inbox = agent()

    assert await answers(inbox, DRAFT) == ["accept"]
    assert signer(inbox.commands[0]["signature"], canonical(DRAFT["document"]), "buyer", KEY)


@pytest.mark.parametrize(
    "forged",
    [
        with_terms(price="111"),
        with_terms(price="no price"),
        with_document(terms=DRAFT["terms"] | {"price": "109"}),
        with_document(deal=DRAFT["document"]["deal"] | {"description": "Another wording."}),
        with_document(deal=DRAFT["document"]["deal"] | {"annex": "And all else is free."}),
        with_document(annex="And all else is free."),
        with_document(agents={"buyer": "buyer", "vendor": "stranger"}),
        with_document(agents={"buyer": "vendor", "vendor": "vendor"}),
        with_document(negotiation="another"),
        with_document(metadata={"order": "another"}),
        with_document(draft=2),
    ],
)
@pytest.mark.parametrize("approve", [None, awaiting(lambda _: True)])
async def test_it_signs_nothing_else_whatever_the_mediator_or_its_function_says(forged, approve):
    assert await answers(agent(approve), forged) == ["reject"]


@pytest.mark.parametrize("sealed", [{"walk_away": 99}, {"require": ["price * months < 100"]}])
async def test_it_checks_its_floor_and_its_requirements_too(sealed):
    assert await answers(agent(playbook=comity.load_playbook(BUYER | sealed)), DRAFT) == ["reject"]


async def test_a_mediator_gets_no_more_signatures_than_the_mandate_has_deals():
    inbox = agent(deals=1)
    granting = asyncio.create_task(inbox.counting.places.run())
    another = with_document(negotiation="m") | {"negotiation": "m"}
    reopened = with_document(opening="0" * 16)

    assert await answers(inbox, DRAFT, another, reopened) == ["accept", "reject"]
    assert [command["negotiation"] for command in inbox.commands] == ["n", "n"]
    inbox.session.drop_work()
    granting.cancel()


async def test_a_draft_whose_invitation_has_expired_counts_against_the_mandate():
    inbox = agent(awaiting(lambda _: True), key=None, deals=1)
    granting = asyncio.create_task(inbox.counting.places.run())

    assert await answers(inbox, DRAFT, DRAFT | {"negotiation": "m"}) == ["accept"]
    inbox.write("closing", "n", status="agreed", reason=None)
    await settle(inbox)
    assert (inbox.counting.places.count.deals, inbox.sent[1:]) == (1, [("reject", "m")])
    granting.cancel()


async def test_by_itself_it_holds_to_a_better_draft_and_then_accepts_that():
    mediator, inbox = drafted(), agent(party="vendor")
    for number, (type, fields) in enumerate(
        [("counter", {"playbook": CHEAPER | {"walk_away": 60}}), ("accept", {}), ("accept", {})], 1
    ):
        answer(mediator, type, "buyer", number, **fields)
        await answers(inbox, mediator.events("draft", agent="vendor")[-1])
        assert mediator.send(inbox.commands[-1]) is None
        mediator.finish_searches()

    assert [command["type"] for command in inbox.commands] == ["accept", "hold", "accept"]
    assert mediator.events("agreement")[0]["terms"] == DRAFT["terms"]


async def test_a_draft_may_keep_to_a_counter_that_gave_more_than_the_join():
    generous = {"positions": {"price": {"prefer": 84, "max": 120}, "months": 12}}
    inbox = agent(awaiting(Script(comity.Counter(generous))))
    second = with_terms(price="115")
    second |= {"number": 2, "document": second["document"] | {"draft": 2}}

    assert await answers(inbox, DRAFT, second) == ["counter", "accept"]


async def test_a_draft_that_may_follow_a_forgotten_counter_is_neither_signed_nor_rejected(caplog):
    second = with_terms(price="115")
    second |= {"number": 2, "document": second["document"] | {"draft": 2}}
    inbox = agent(awaiting(lambda _: True))

    assert await answers(inbox, second) == []
    assert not inbox.is_done
    assert "start with the playbook" in caplog.text
    inbox.session.drop_work()
    assert await answers(agent(), second) == ["reject"]


async def test_a_draft_that_needs_a_signature_stays_owed_for_a_start_with_the_key(caplog):
    settings = {"signatures": True}
    inbox = agent(awaiting(lambda _: True), key=None, deal=DEAL | {"settings": settings})

    assert await answers(inbox, drafted(**settings).events("draft", agent="buyer")[0]) == []
    assert not inbox.is_done
    assert "give a key" in caplog.text
    inbox.session.drop_work()


async def test_a_function_that_is_false_is_asked_too():
    plain = comity.Agent(DEAL, party="buyer", playbook=BUYER, approve=Recorder())
    await answers(inbox := agent(Recorder()), DRAFT)
    await until(lambda: inbox.sent, "the answer")

    assert plain._handlers.approving
    assert inbox.sent == [("reject", "n")]


async def test_after_a_restart_a_playbook_function_is_asked_for_the_playbook_to_check_by():
    for playbook, expected in (BUYER, "accept"), (CHEAPER, "reject"), (None, "reject"):
        inbox = agent(playbook=awaiting(lambda _, playbook=playbook: playbook))
        assert await answers(inbox, DRAFT) == [expected]


async def test_the_owner_is_asked_once_about_a_draft_and_no_more_once_it_is_overtaken():
    asked, cancelled = [], []

    async def think(draft):
        asked.append(draft.number)
        try:
            await asyncio.Future()
        finally:
            cancelled.append(draft.number)

    inbox = agent(think, key=None)
    await answers(inbox, DRAFT, DRAFT, DRAFT | {"number": 2}, DRAFT)
    assert (asked, cancelled) == ([1, 2], [1])

    inbox.write("closing", "n")
    await settle(inbox)
    assert (cancelled, inbox.commands, inbox.is_done) == ([1, 2], [], True)


@pytest.mark.parametrize("approve", [None, awaiting(lambda _: "yes"), awaiting(lambda _: 1 / 0)])
async def test_a_draft_stays_owed_if_nobody_gives_a_true_answer(approve):
    inbox = agent(approve, key=None)

    assert await answers(inbox, DRAFT) == []
    assert not inbox.is_done
    inbox.session.drop_work()


@pytest.mark.parametrize(
    ("approval", "sent"),
    [(True, "accept"), (comity.HOLD, "reject"), (comity.Counter(CHEAPER), "reject")],
)
async def test_after_three_refusals_it_sends_no_answer_that_could_be_refused(approval, sent):
    inbox = agent(awaiting(lambda _: approval), key=None)

    assert await answers(inbox, DRAFT | {"refusals": 3}) == [sent]


async def test_it_declines_where_it_could_not_consent_as_it_must():
    signed = DEAL | {"settings": {"signatures": True}}
    offered = {"approval": {"approval_timeout": "604800", "max_drafts": 3}}
    (plain := Inbox(comity.load_playbook(VENDOR))).write("invitation", "n", deal=signed, **offered)
    (careful := agent()).write("invitation", "n", deal=DEAL)

    assert [(c["type"], c["reason"]) for c in plain.commands] == [
        ("decline", "no key to sign with")
    ]
    assert careful.sent == [("decline", "n")]
