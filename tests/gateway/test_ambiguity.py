import pytest

import comity
from comity.gateway.console import trials
from comity.gateway.webhooks.endpoints import EndpointSettings
from tests.rig.callers import fresh, path
from tests.rig.processes import wait_until


def deal(**price):
    clause = {"id": "price", "min": 0, "max": 5000, "step": "0.125"} | price
    return {"parties": ["buyer", "vendor"], "clauses": [clause]}


def playbook(**position):
    return {"positions": {"price": position}}


def test_a_point_that_could_mark_thousands_is_refused_at_every_step(table):
    opening = table.operator.put(
        path(fresh("order")), json=table.opening(deal(max="5.000", step=1))
    )
    id = table.open(deal())
    join = table.vendor.join(id, playbook(prefer="4000", min="3.500"))
    table.vendor.join(id, playbook(prefer="4000"), strategy="manual").raise_for_status()
    table.buyer.join(id, playbook(prefer="3"), strategy="manual").raise_for_status()
    wait_until(lambda: table.buyer.read(id)["phase"] == "rounds", "the first round")
    offer = table.buyer.propose(id, 1, price=["3", "3.500"])

    for refused in opening, join, offer:
        assert refused.status_code == 422
        assert "is ambiguous" in refused.text
    assert table.buyer.propose(id, 1, price=["3", "3.125"]).is_success


def test_the_playground_refuses_it_too(monkeypatch):
    books = {"buyer": playbook(prefer="3"), "vendor": playbook(prefer="4000")}
    monkeypatch.setattr(trials, "example", lambda _: comity.load(deal() | {"playbooks": books}))
    trial = trials.Trial(playbooks=books | {"vendor": playbook(prefer="4000", min="3.500")})
    with pytest.raises(comity.BadInput, match=r"playbooks\.vendor\.positions\.price\.min"):
        trials.draw_trial("one-clause", trial)


def test_a_day_of_retries_is_not_read_as_86_seconds():
    with pytest.raises(comity.BadInput, match="is ambiguous"):
        EndpointSettings(url="https://example.com", give_up_after="86.400")
