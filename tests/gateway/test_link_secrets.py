"""What the issuer of a link, who has it too, can learn of a guest's playbook."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import comity
from tests.gateway.test_access import SEALED, SECRETS, WIDE
from tests.rig.callers import events_in, path, problem

OWN = SEALED["vendor"]
GUESS = {"positions": {"price": {"prefer": 600_000, "min": 200_000}}}
FIGURES = ["satisfaction", "clause_satisfaction", "stakes"]
STEPS = "", "/view", "/certificate", "/contract.html", "/inbox", "/agreement"


@pytest.fixture
def id(table):
    return table.open(WIDE, agents=table.agents | {"vendor": "guest:ann"})


@pytest.fixture
def bare(table, id):
    return table.operator.link(id, "ann")


def through_doors(caller, id):
    """What MCP, A2A and the console say of it."""
    call = {"name": "read_negotiation", "arguments": {"id": id}}
    rpc, headers = {"jsonrpc": "2.0", "id": 1}, {"Accept": "application/json, text/event-stream"}
    responses = [
        caller.post("/mcp", json=rpc | {"method": "tools/call", "params": call}, headers=headers),
        caller.post(
            "/a2a",
            json=rpc | {"method": "GetTask", "params": {"id": id}},
            headers={"A2A-Version": "1.0"},
        ),
        caller.get("/console/invitation"),
    ]
    assert all("price" in each.text for each in responses), [each.text for each in responses]
    return [each.text for each in responses]


def everything(caller, id):
    """Of a negotiation that has closed."""
    texts = [caller.get(path(id, step)).text for step in STEPS]
    return "".join([*texts, json.dumps(caller.all_events(id)), *through_doors(caller, id)])


def closing_of(caller):
    with caller.stream("GET", "/v1/inbox", headers={"Last-Event-ID": "0"}) as response:
        return next(each.data for each in events_in(response) if each.type == "closing")


def figures_in(message):
    return [name for name in FIGURES if message.get(name)]


def markers_in(text):
    return [value for value in SECRETS["vendor"] if value in text.replace(",", "")]


def test_only_the_secret_of_the_join_is_shown_what_is_sealed(table, id, bare):
    guest, guesser = bare.with_secret(), bare.with_secret()
    unfit = {"positions": {"weight": {"prefer": 1}}}
    assert problem(guesser.join(id, unfit)) == (422, "invalid")
    assert "playbook" in guest.join(id, OWN, approval=True).json()
    assert guest.join(id, OWN, approval=True).is_success
    table.buyer.join(id, SEALED["buyer"]).raise_for_status()
    assert guest.draft(id, 1)["clause_satisfaction"]

    for issuer in bare, guesser:
        right, wrong = (issuer.join(id, each, approval=True) for each in (OWN, GUESS))
        assert (problem(right), right.text) == ((409, "conflict"), wrong.text)
        for playbook in OWN, GUESS:
            assert problem(issuer.answer(id, "counter", 1, playbook=playbook)) == (403, "forbidden")
        assert problem(issuer.propose(id, 1)) == (403, "forbidden")
        draft = issuer.read(id)["draft"]
        assert (draft["terms"] != {}, draft["may_counter"]) == (True, False)
        assert ("satisfaction" in draft, draft["clause_satisfaction"]) == (False, {})
        assert issuer.get(path(id, "/inbox")).status_code == 204
        assert not markers_in("".join(through_doors(issuer, id)))

    again = table.operator.link(id, "ann")
    assert problem(guest.get(path(id))) == (401, "unauthorized")
    again.answer(id, "accept", 1).raise_for_status()

    result = again.result(id)
    assert (result["status"], result["satisfaction"], result["stakes"]) == ("agreed", {}, {})
    assert not {"query", "proposed"} & {each.type for each in again.all_events(id)}
    assert not markers_in(everything(again, id))
    assert figures_in(closing_of(again)) == figures_in(again.read(id, "/inbox")) == []
    guest = again.with_secret(guest.secret)
    assert "proposed" in {each.type for each in guest.all_events(id)}
    assert figures_in(closing_of(guest)) == FIGURES
    assert guest.read(id, "/view")["reader"] == "vendor"
    over_mcp, over_a2a, page = through_doors(guest, id)
    assert markers_in(over_mcp) == markers_in(page) == SECRETS["vendor"]
    assert (
        "price"
        in json.loads(over_a2a)["result"]["artifacts"][0]["parts"][0]["data"]["untrusted"][
            "result"
        ]["stakes"]
    )
    assert guest.secret not in json.dumps(table.operator.all_events(id))


def test_a_program_with_no_secret_plays_and_counters_and_cannot_test_a_guess(table, id, bare):
    bare.join(id, OWN, strategy="manual", approval=True).raise_for_status()
    right, wrong = (bare.join(id, each, strategy="manual", approval=True) for each in (OWN, GUESS))
    assert (problem(right), right.text) == ((409, "conflict"), wrong.text)
    table.buyer.join(id, SEALED["buyer"]).raise_for_status()
    with bare.following(id) as events:
        while (event := next(events)).type != "draft":
            if event.type == "query":
                [ask] = event.data["query"]["asks"]
                assert bare.read(id)["query"]["asks"] == [ask]
                assert "position" not in ask | bare.read(id, "/inbox")["asks"][0]
                bare.propose(id, event.data["round"], price=ask["built_in"]).raise_for_status()
    draft = event.data["draft"]
    assert (draft["number"], draft["clause_satisfaction"]) == (1, {})
    assert figures_in(draft) == figures_in(bare.read(id, "/inbox")) == ["satisfaction"]

    assert "a counter must change it" in bare.answer(id, "counter", 1, playbook=OWN).text
    bare.answer(id, "counter", 1, playbook=GUESS).raise_for_status()  # so there is only one guess
    right, wrong = (bare.answer(id, "counter", 1, playbook=each) for each in (OWN, GUESS))
    assert (problem(right), right.text) == ((409, "conflict"), wrong.text)
    for second in bare.draft(id, 2), bare.read(id, "/inbox"):
        assert figures_in(second["previous"]) == ["satisfaction"]
    bare.answer(id, "accept", 2).raise_for_status()

    result = bare.result(id)
    assert (list(result["satisfaction"]), result["stakes"]) == (["vendor"], {})
    assert figures_in(closing_of(bare)) == ["satisfaction"]
    assert "proposed" in {each.type for each in bare.all_events(id)}
    assert not markers_in(everything(bare, id) + everything(bare.with_secret(), id))


def test_of_joins_that_race_with_one_playbook_only_the_winner_is_told_that_it_counts(id, bare):
    callers = [bare.with_secret(), bare, bare.with_secret(), bare]
    with ThreadPoolExecutor(len(callers)) as threads:
        won = list(threads.map(lambda each: each.join(id, OWN).is_success, callers))

    assert sum(won) == 1
    for caller, has_won in zip(callers, won, strict=True):
        assert ("playbook" in caller.read(id)) == (has_won and caller is not bare)


@pytest.mark.parametrize("strategy", [None, comity.concede])
async def test_an_agent_plays_with_a_link(table, id, bare, strategy):
    access = {"gateway": table.gateway.url, "token": bare.token}
    own = {"deal": WIDE, "party": "vendor", "playbook": OWN, "counterparts": [table.buyer.name]}
    table.buyer.join(id, SEALED["buyer"]).raise_for_status()

    async with comity.Agent(**own, **access, strategy=strategy, approve=lambda draft: True):
        result = await asyncio.to_thread(table.buyer.result, id)

    assert (result["status"], result["rounds"] > 1) == ("agreed", True)
    assert not markers_in(everything(bare, id))


def test_a_secret_that_could_be_guessed_is_refused(id, bare):
    assert problem(bare.with_secret("hunter2").join(id, OWN)) == (400, "malformed")
    assert bare.read(id)["owes"] == "join"
