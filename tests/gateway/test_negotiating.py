import asyncio
import json

import pytest

import comity
from tests.rig.callers import Caller, fresh, path, problem
from tests.rig.outsider import read_topic, read_values
from tests.rig.parties import DEAL, PLAYBOOKS, in_process, with_settings
from tests.rig.processes import wait_until
from tests.vectors import VECTORS

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def test_the_built_in_strategy_reaches_the_worked_example(table):
    id = table.joined()

    result = table.buyer.result(id)

    assert (result["terms"], result["rounds"]) == ({"price": "94"}, 5)
    assert (result["satisfaction"], result["stakes"]) == ({"buyer": 75}, {"price": {"buyer": 0.48}})
    assert table.operator.read(id)["result"]["satisfaction"] == {"buyer": 75, "vendor": 45}
    [agreement] = read_values(table.deployment.kafka, table.deployment.topic("agreements"), id)
    assert agreement["journal_hash"] == result["journal_hash"]


def test_two_party_vectors_end_as_they_do_in_process(table):
    scenarios = [v["scenario"] for v in VECTORS if len(v["scenario"]["parties"]) == 2][::12]
    ids = []
    for scenario in scenarios:
        deal = {key: value for key, value in scenario.items() if key != "playbooks"}
        seats = dict(zip(deal["parties"], (table.buyer, table.vendor), strict=True))
        ids.append(table.open(deal, agents={party: c.name for party, c in seats.items()}))
        for party, caller in seats.items():
            caller.join(ids[-1], scenario["playbooks"][party]).raise_for_status()

    assert len(ids) > 5
    for id, scenario in zip(ids, scenarios, strict=True):
        result, expected = table.operator.result(id), comity.negotiate(scenario)
        assert (result["terms"], result["satisfaction"]) == (expected.terms, expected.satisfaction)


def test_a_caller_answers_its_own_queries_and_each_write_may_be_repeated(table):
    id = table.open()
    table.buyer.join(id, PLAYBOOKS["buyer"])
    for _ in range(2):
        joined = table.vendor.join(id, PLAYBOOKS["vendor"], strategy="manual").json()
    [ask] = joined["query"]["asks"]
    assert (joined["owes"], ask["suggested"]) == ("proposal", ["108", "116"])

    answers = [table.vendor.propose(id, 1, price=[80, 116.0]) for _ in range(2)]
    result = table.vendor.result(id)
    answers += [table.vendor.propose(id, 1, price=["80", "116"])]
    answers += [table.vendor.join(id, PLAYBOOKS["vendor"])]

    assert [each.status_code for each in answers] == [200] * 4
    assert result["terms"] == in_process(vendor=lambda _: {"price": (80, 116)}).terms
    assert len(table.operator.all_events(id)) == 5
    assert problem(table.vendor.propose(id, 1, price=[81, 116])) == (409, "late")


def test_joining_again_hands_a_waiting_query_to_the_built_in_strategy(table):
    id = table.joined(strategy="manual")
    for party in "buyer", "vendor":
        getattr(table, party).join(id, PLAYBOOKS[party], strategy="built_in").raise_for_status()

    assert table.buyer.result(id)["terms"] == {"price": "94"}
    seats = table.deployment.kafka, table.deployment.topic("gateway-seats")

    def seats_left():
        latest = {record.key(): record.value() for record in read_topic(*seats)}
        return [value for value in latest.values() if value and id.encode() in value]

    wait_until(lambda: not seats_left(), "the closed negotiation's seats to be dropped")


def test_joining_again_takes_the_rounds_back(table):
    id = table.open()
    table.vendor.join(id, PLAYBOOKS["vendor"]).raise_for_status()
    assert (
        table.vendor.join(id, PLAYBOOKS["vendor"], strategy="manual").json()["strategy"] == "manual"
    )
    table.buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()

    assert table.vendor.read(id)["query"]["round"] == 1


def test_the_coordinators_refusals_reach_the_caller(table):
    id = table.joined(strategy="manual")

    narrower = table.vendor.propose(id, 1, price=[100, 110])
    assert problem(narrower) == (422, "invalid")
    assert "narrows the offer" in narrower.json()["detail"]
    assert problem(table.vendor.propose(id, 2, price=[100, 116])) == (422, "invalid")
    assert problem(table.buyer.propose(id, 1, price=[84, 90])) == (409, "late")
    assert problem(table.buyer.post(path(id, "/decline"))) == (409, "late")
    assert problem(table.buyer.join(id, PLAYBOOKS["vendor"])) == (409, "conflict")
    forever = table.opening(with_settings(join_timeout=10**8))
    assert problem(table.operator.put(path(fresh("x")), json=forever)) == (422, "invalid")


@pytest.mark.parametrize(("step", "reason"), [("decline", "declined"), ("withdraw", "withdrawn")])
def test_leaving_ends_the_negotiation(table, step, reason):
    id = table.open()

    left = [table.vendor.post(path(id, f"/{step}")) for _ in range(2)]

    assert [each.status_code for each in left] == [200, 200]
    result = table.buyer.result(id)
    assert (result["status"], result["reason"], result["by"]) == ("no_deal", reason, ["vendor"])
    assert problem(table.buyer.join(id, PLAYBOOKS["buyer"])) == (409, "late")


def test_opening_is_idempotent_by_id_and_passes_its_trace_and_metadata_on(table):
    id, opening = f"2027/07 {fresh('é%2F?#')}/events", table.opening(metadata={"po": "17"})

    first = table.operator.put(path(id), json=opening, headers={"traceparent": TRACE})
    again = table.operator.put(path(id), json=opening)
    other = table.operator.put(path(id), json=table.opening())

    assert (first.status_code, again.status_code, first.json()) == (201, 200, again.json())
    assert problem(other) == (409, "conflict")
    assert (table.buyer.read(id)["id"], table.buyer.read(id)["metadata"]) == (id, {"po": "17"})
    records = read_topic(table.deployment.kafka, table.deployment.topic("journal"))
    [entry] = [record for record in records if record.key() == id.encode()]
    assert dict(entry.headers())["traceparent"] == TRACE.encode()


def test_numbers_stay_exact_and_a_fault_is_shown_at_its_place(table):
    tenth = "0.10000000000000000001"
    deal = DEAL | {"clauses": [{"id": "price", "min": 0, "max": "TENTH", "step": "TENTH"}]}
    id, body = fresh("exact"), json.dumps(table.opening(deal)).replace('"TENTH"', tenth)

    opened = table.operator.put(path(id), content=body).json()
    off_grid = table.buyer.join(id, {"positions": {"price": 0.1}})
    repeated = '{"playbook": {"positions": {"price": 0, "price": 0}}}'
    twice = table.buyer.post(path(id, "/join"), content=repeated)

    assert opened["deal"]["clauses"][0]["step"] == tenth
    assert problem(off_grid) == problem(twice) == (422, "invalid")
    [fault] = off_grid.json()["errors"]
    assert (fault["pointer"], tenth in fault["detail"]) == (
        "#/playbook/positions/price/prefer",
        True,
    )
    assert twice.json()["errors"] == [
        {"pointer": "#/playbook/positions/price", "detail": "is repeated"}
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", (400, "malformed")),
        (b"\xff{}", (400, "malformed")),
        (b"[" * 100_000, (422, "invalid")),
        (b"null", (422, "invalid")),
        (b'{"playbook": "README.md"}', (422, "invalid")),
        (b'{"\\ud800": NaN, "\\ud800": 1}', (422, "invalid")),
        (b'{"playbook": {"positions": {"price": "\\ud800"}}}', (422, "invalid")),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_broken_body_is_a_problem(table, body, expected):
    assert problem(table.buyer.post(path("any", "/join"), content=body)) == expected


async def test_it_does_not_answer_for_a_party_that_joined_over_kafka(table):
    asked, release = asyncio.Event(), asyncio.Event()

    async def patient(query):
        asked.set()
        await release.wait()
        return {"price": (80, 120)}

    name, connection = fresh("both-ways"), table.deployment.connection
    vendor = Caller.new(table.deployment, table.gateway, name)
    options = {"playbook": PLAYBOOKS["vendor"], "strategy": patient, "counterparts": "*"}
    async with comity.Agent(DEAL, party="vendor", name=name, **options, **connection):
        id = table.open(agents=table.agents | {"vendor": name})
        table.buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()
        await asyncio.wait_for(asked.wait(), 60)
        tried = [
            vendor.join(id, PLAYBOOKS["vendor"]),
            vendor.propose(id, 1, price=[100, 116]),
            vendor.post(path(id, "/withdraw")),
        ]
        release.set()
        result = await asyncio.to_thread(vendor.result, id)

    assert [problem(each) for each in tried] == [(409, "conflict")] * 3
    assert (result["terms"], result["rounds"]) == ({"price": "84"}, 1)
