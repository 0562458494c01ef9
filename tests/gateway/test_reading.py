import json

import pytest

from tests.rig.callers import Table, path, problem
from tests.rig.outsider import read_topic, write
from tests.rig.parties import DEAL, PLAYBOOKS


def ids(caller, **filters):
    """Of every page."""
    found = []
    while True:
        page = caller.get("/v1/negotiations", params=filters).raise_for_status().json()
        found += [each["id"] for each in page["negotiations"]]
        if "next" not in page:
            return found
        filters["after"] = page["next"]


def test_listing_is_newest_first_in_pages_and_can_be_filtered(served, gateway):
    table = Table(served, gateway)
    agreed, declined = table.joined(metadata={"po": "a=1"}), table.open(metadata={"po": "a=1"})
    table.vendor.post(path(declined, "/decline"))
    half, fresh = table.open(), table.open(metadata={"po": "2"})
    table.buyer.join(half, PLAYBOOKS["buyer"])
    for id in agreed, declined:
        table.buyer.result(id)

    assert ids(table.buyer, limit=3) == [fresh, half, declined, agreed]
    assert ids(table.buyer, status="open", limit=1) == [fresh, half]
    assert ids(table.buyer, status="no_deal") == [declined]
    assert ids(table.buyer, waiting=True) == [fresh]
    assert ids(table.buyer, metadata="po=a=1", limit=1) == [declined, agreed]
    assert ids(table.buyer, metadata="po=a=1", status="agreed") == [agreed]
    assert ids(table.operator, agent=table.vendor.name, waiting=True) == [fresh, half]
    assert ids(table.operator)[:4] == [fresh, half, declined, agreed]
    assert table.operator.read(half)["waiting_for"] == ["vendor"]


@pytest.mark.parametrize("query", ["limit=0", "limit=x", "status=done", "after=1", "metadata=po"])
def test_a_bad_filter_is_a_problem_that_names_it(table, query):
    response = table.buyer.get(f"/v1/negotiations?{query}")

    assert problem(response) == (422, "invalid")
    assert response.json()["detail"].startswith(query.partition("=")[0])


def test_a_partys_events_count_only_its_own_and_resume_from_any_of_them(table):
    id = table.joined()

    events = table.buyer.all_events(id)

    assert [each.type for each in events] == [
        *("opened", "joined", "round", "round", "round"),
        *("query", "proposed", "query", "proposed", "closed"),
    ]
    assert [each.id for each in events] == [str(number) for number in range(10)]
    assert events[5].data["query"]["asks"][0]["offers"]["vendor"] == ["100", "116"]
    assert events[6].data["offers"] == {"price": ["84", "92"]}
    for number in range(9):
        assert table.buyer.all_events(id, str(number)) == events[number + 1 :]
    assert table.buyer.get(path(id, "/events"), headers={"Last-Event-ID": "9"}).status_code == 204
    for url in path(id, "/events"), "/v1/events":
        assert problem(table.buyer.get(url, headers={"Last-Event-ID": "1.2"})) == (422, "invalid")


def test_the_operators_events_are_the_journal(table):
    id = table.joined(DEAL | {"title": "two\n\nlines\r\ndata: \u2028"})

    events = table.operator.all_events(id)

    journal = read_topic(table.deployment.kafka, table.deployment.topic("journal"))
    entries = [json.loads(each.value()) for each in journal if each.key() == id.encode()]
    assert events == [("entry", str(entry["number"]), entry) for entry in entries]


def test_a_stray_record_in_the_journal_holds_up_nothing(table):
    id, journal = table.open(), table.deployment.topic("journal")
    with table.operator.following(id) as events:
        repeated = json.dumps(next(events).data, separators=(",", ":"))
    for value in b"\xff", b"{}", repeated:
        write(table.deployment.kafka, journal, value, id)
    for party, playbook in PLAYBOOKS.items():
        getattr(table, party).join(id, playbook).raise_for_status()

    assert table.buyer.result(id)["terms"] == {"price": "94"}
    assert len(table.gateway.events("unreadable record")) == 3
