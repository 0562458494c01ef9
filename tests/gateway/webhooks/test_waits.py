import json

import pytest

from comity.bus.records import Outgoing
from comity.bus.sending import send_all
from comity.errors import BadInput
from comity.gateway.webhooks.endpoints import load_endpoints
from comity.gateway.webhooks.feeds import feeds_of
from comity.gateway.webhooks.resend import resend
from tests.coordinator.test_drafts import BUYER, CHEAPER, DEAL, answer, drafted, remind
from tests.coordinator.test_tenders import SELLERS, Tendering
from tests.gateway.webhooks.test_service import stage
from tests.rig.parties import until
from tests.rig.receivers import Receiver, endpoints_file, new_secret
from tests.simulation.mediator import Mediator

__all__ = ["stage"]

EVERY_EVENT = ["agreement", "invitation", "draft"]


def records_on(mediator, topic):
    return [each for each in mediator.bus.history if each.topic == topic]


async def messages(mediator, folder, is_erased=False, **settings):
    """By id, the body of all that an endpoint would be sent."""

    async def first_entry(later, opening):
        return None if is_erased else records_on(mediator, mediator.topics.journal)[0].value

    endpoint = {"url": "https://erp.example", "secret": new_secret(), **settings}
    (loaded,) = load_endpoints(endpoints_file(folder, erp=endpoint))
    made = [
        await feed.message(record, first_entry)
        for feed in feeds_of(mediator.topics, loaded)
        for record in records_on(mediator, feed.topic)
        if feed.takes(record)
    ]
    return [(each.id.partition("-")[2], json.loads(each.body)) for each in made if each]


def ids(sent):
    return [id for id, _ in sent]


async def test_a_wait_says_who_is_waited_for_and_until_when_and_nothing_else(tmp_path):
    mediator = drafted(["buyer"], approval_timeout=3600)

    sent = await messages(mediator, tmp_path, events=["invitation", "draft"])

    invitation, draft = mediator.events("invitation")[0], mediator.events("draft")[0]
    about = {
        "negotiation": "n",
        "opening": draft["document"]["opening"],
        "title": DEAL["title"],
        "metadata": invitation["metadata"],
        "agents": invitation["agents"],
    }
    invited = {"type": "invitation", "waiting_for": ["buyer", "vendor"], "draft": None}
    asked = {"type": "draft", "waiting_for": ["buyer"], "draft": 1}
    assert [(id, body["type"], body["data"]) for id, body in sent] == [
        ("invitation", "comity.invitation", about | invited | {"deadline": invitation["deadline"]}),
        ("draft-1", "comity.draft", about | asked | {"deadline": draft["deadline"]}),
    ]


async def test_a_new_draft_is_a_new_wait_and_a_reminder_or_a_refusal_is_none(tmp_path):
    mediator = drafted(["buyer"])
    remind(mediator, "buyer")
    answer(mediator, "counter", "buyer", playbook=BUYER)
    assert len(mediator.events("draft")) == 3
    answer(mediator, "counter", "buyer", playbook=CHEAPER)
    answer(mediator, "hold", "buyer", 2)

    sent = await messages(mediator, tmp_path, events=["draft"])

    assert ids(sent) == ["draft-1", "draft-2", "draft-3"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["agreement"]),
        ({"events": EVERY_EVENT}, ["agreement", "invitation", "draft-1"]),
        ({"events": EVERY_EVENT, "agent": "vendor"}, ["agreement", "invitation-vendor"]),
        ({"events": ["draft"], "agent": "buyer"}, ["draft-1-buyer"]),
        ({"events": EVERY_EVENT, "agent": "stranger"}, []),
    ],
)
async def test_an_endpoint_hears_only_of_its_own_events_and_agent(tmp_path, settings, expected):
    mediator = drafted(["buyer"])
    answer(mediator, "accept", "buyer")

    assert ids(await messages(mediator, tmp_path, **settings)) == expected


async def test_an_agents_endpoint_does_not_learn_who_else_must_approve(tmp_path):
    sent = await messages(drafted(), tmp_path, events=["draft"], agent="vendor")

    assert [body["data"]["waiting_for"] for _, body in sent] == [["vendor"]]


async def test_a_draft_whose_opening_is_erased_has_a_cause_to_be_given_up_with(tmp_path):
    with pytest.raises(BadInput, match="erased from the journal"):
        await messages(drafted(), tmp_path, is_erased=True, events=["draft"])


@pytest.mark.parametrize("wrong", [{"events": []}, {"events": ["drafts"]}, {"agent": "Acme Ltd"}])
async def test_an_unknown_event_or_a_bad_agent_is_refused_by_its_field(tmp_path, wrong):
    with pytest.raises(BadInput, match=f"endpoints.erp.{next(iter(wrong))}"):
        await messages(drafted(), tmp_path, **wrong)


async def test_waits_outlast_a_restart_and_those_given_up_can_be_sent_again(stage):
    mediator = drafted()
    answer(mediator, "counter", "buyer", playbook=CHEAPER)
    answer(mediator, "accept", "vendor")
    journal = [
        Outgoing(stage.bus.topics.journal, 0, each.key, each.value, each.headers)
        for each in records_on(mediator, mediator.topics.journal)
    ]
    reported = []

    with Receiver(lambda request: 500 if request.body["data"].get("draft") else 204) as receiver:
        endpoint = receiver.endpoint(events=EVERY_EVENT, give_up_after=0)
        await stage.enroll(mail=endpoint)
        async with stage.bus.producer() as producer:  # while no gateway runs
            await send_all(producer, journal)
        await stage.agree("other")
        async with stage.delivering(mail=endpoint):
            await until(lambda: len(receiver.accepted) == 2, "the invitation and the agreement")
            await until(lambda: len(stage.dead_letters()) == 2, "the drafts to be given up")
        receiver.answer = lambda _: 204
        (loaded,) = load_endpoints(stage.folder / "webhooks.json")
        await resend(stage.bus, loaded, lambda id, cause: reported.append(cause))

    assert reported == [None, None]
    assert [each["value_base64"] for each in stage.dead_letters()] == [None, None]
    attempts = {(each.headers["webhook-id"], each.raw) for each in receiver.requests}
    assert attempts == {(each.headers["webhook-id"], each.raw) for each in receiver.accepted}
    assert (len(receiver.requests), len(attempts)) == (6, 4)


async def test_each_endpoint_hears_of_a_tender_what_its_agent_may_know(tmp_path):
    tender = Tendering(approving=["buyer", "acme", "bolt"])
    tender.send("acme", "reject", draft=1)
    tender.send("bolt", "accept", draft=1)
    tender.send("buyer", "accept", draft=2)

    async def heard(**agent):
        sent = await messages(tender.mediator, tmp_path, events=EVERY_EVENT, **agent)
        return {id: body["data"] for id, body in sent}

    operator, buyer = await heard(), await heard(agent="buyer")
    assert list(operator) == ["agreement", "invitation", "draft-1", "draft-2"]
    assert operator["invitation"]["waiting_for"] == ["buyer", "seller"]
    assert buyer["invitation-buyer"]["candidates"] == {"seller": list(SELLERS)}
    assert buyer["draft-2-buyer"]["agents"]["seller"] == buyer["agreement"]["winner"] == "bolt"
    assert await heard(agent="stranger") == {}
    for name in SELLERS:
        own = await heard(agent=name)
        drafts = [] if name == "cora" else [f"draft-1-{name}"]
        assert list(own) == [f"agreement-{name}", f"invitation-{name}", *drafts]
        told = own[f"agreement-{name}"] | {"type": "closing"}
        assert tender.closing(name) | told == tender.closing(name)
        assert (told["reason"] == "not_awarded") == (name != "bolt")
        assert not any(rival in json.dumps(own) for rival in SELLERS.keys() - {name})


async def test_a_guest_that_the_opening_binds_is_not_waited_for(tmp_path):
    mediator, agents = Mediator(), {"buyer": "guest:Acme Ltd", "vendor": "guest:zoë@example.com"}
    mediator.open("n", DEAL, agents=agents, joins={"buyer": BUYER})

    [(_, body)] = await messages(mediator, tmp_path, events=EVERY_EVENT)

    assert (body["data"]["agents"], body["data"]["waiting_for"]) == (agents, ["vendor"])
