"""Pages that need neither a browser nor a broker."""

from dataclasses import replace

import comity
from comity.embedded import play
from comity.gateway.console import trials
from comity.gateway.console.pages import draw_negotiation
from comity.gateway.core.shapes import Caller, Detail
from comity.report import party_view


def test_the_playground_plays_a_deal_that_asks_for_signatures(monkeypatch):
    plain = trials.example("software-order")
    playbooks = {
        party: {"positions": book.as_data()["positions"]} for party, book in plain.playbooks.items()
    }
    settings = plain.deal.as_data()["settings"] | {"signatures": True, "max_drafts": 5}
    signed = comity.load(plain.deal.as_data() | {"settings": settings, "playbooks": playbooks})
    trial = trials.Trial(playbooks=playbooks, policy="pareto")
    expected = trials.draw_trial("software-order", trial)

    monkeypatch.setattr(trials, "example", lambda name: signed)
    assert trials.draw_trial("software-order", trial) == expected
    assert "signatures: true" in trials.scenario_file("software-order", trial)


def test_an_invitation_from_before_there_were_drafts_offers_no_join():
    scenario = trials.example("software-order")
    detail = Detail(
        **{"id": "old", "status": "open", "phase": "joining", "round": 0, "opened_at": 0},
        **{"agents": {"buyer": "buyer", "vendor": "vendor"}, "metadata": {}},
        **{"deal": scenario.deal, "party": "buyer", "owes": "join", "opening": "0" * 16},
    )
    view = party_view(play(scenario), "buyer")
    caller = Caller(agent="buyer", operator=False, opener=False, mediator="example.org")

    assert 'data-move="join"' in draw_negotiation(caller, detail, view)
    old = draw_negotiation(caller, detail, replace(view, rules=1))
    assert "must be opened again" in old
    assert 'data-move="join"' not in old
