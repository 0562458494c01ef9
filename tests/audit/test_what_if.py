import copy
import time

import pytest

import comity
from comity.embedded import play
from tests.audit.logs import SCENARIO, generous, journal, replayed
from tests.rig.concessions import concessions
from tests.vectors import VECTORS

SOME = [vector["scenario"] for vector in VECTORS[::5]]


def playbook(party, clause, **changes):
    book = copy.deepcopy(SCENARIO["playbooks"][party])
    book["positions"][clause].update(changes)
    return book


def leave_in_round_2(query):
    if query.round >= 2:
        raise comity.Withdraw
    return generous(query)


@pytest.mark.parametrize(
    "settings", [{"fairness_gap": 0}, {"max_rounds": 1}, {"max_rounds": 500}, {"policy": "maxmin"}]
)
def test_other_settings_give_what_a_run_under_them_gives(settings):
    for scenario in SOME:
        lines = play(comity.load(scenario)).journal("salt")
        changed = scenario | {"settings": scenario.get("settings", {}) | settings}
        assert replayed(lines, settings=settings).first.what_if.outcome == comity.negotiate(changed)


def test_another_playbook_gives_what_a_run_with_it_gives():
    for scenario in SOME:
        one, other, *_ = scenario["playbooks"]
        swap = {one: scenario["playbooks"][other]}
        lines = play(comity.load(scenario)).journal("salt")
        expected = comity.negotiate(scenario | {"playbooks": scenario["playbooks"] | swap})
        assert replayed(lines, playbooks=swap).first.what_if.outcome == expected


def test_a_custom_strategys_answers_stand_while_the_queries_are_the_same():
    strategies, settings = {"crew": generous}, {"fairness_gap": 100}
    what_if = replayed(journal(strategies=strategies), settings=settings).first.what_if
    scenario = SCENARIO | {"settings": settings}
    assert what_if.outcome == comity.negotiate(scenario, strategies, id="hire-1")
    assert what_if.outcome.terms != comity.negotiate(scenario).terms
    assert what_if.built_in_from == {}


def test_the_built_in_strategy_plays_the_rounds_that_the_log_lacks():
    lines = journal(settings={"max_rounds": 1})
    assert replayed(lines, settings={"max_rounds": 2}).first.what_if.built_in_from == {"yard": 2}


def test_a_party_whose_queries_stay_the_same_keeps_its_answers():
    lines = journal(strategies={"yard": generous})
    what_if = replayed(lines, playbooks={"crew": playbook("crew", "fee", priority=9)}).first.what_if
    assert "yard" not in what_if.built_in_from
    assert concessions(what_if.story) == concessions(replayed(lines).first.story)


def test_a_party_that_is_asked_something_else_loses_its_recorded_answers():
    book = playbook("crew", "fee", prefer=240)
    lines = journal(strategies={"yard": generous})
    what_if = replayed(lines, playbooks={"Crew ": book}).first.what_if
    assert what_if.built_in_from["yard"] == 1
    scenario = SCENARIO | {"playbooks": SCENARIO["playbooks"] | {"crew": book}}
    assert what_if.outcome == comity.negotiate(scenario, id="hire-1")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"settings": {"fairness_gap": 0}}, "withdrawn"),
        ({"settings": {"max_rounds": 1}}, None),
        ({"playbooks": {"crew": playbook("crew", "fee", priority=9)}}, "withdrawn"),
        ({"playbooks": {"crew": playbook("crew", "fee", prefer=240)}}, None),
    ],
)
def test_a_withdrawal_stands_only_if_the_party_gets_to_the_same_query(changes, reason):
    result = replayed(journal(strategies={"yard": leave_in_round_2}), **changes)
    assert result.first.what_if.outcome.reason == reason
    assert result.difference.deals_gained == (reason is None)


def test_a_party_that_missed_its_deadline_misses_it_again():
    lines = journal(
        strategies={"yard": lambda _: time.sleep(0.03)}, settings={"round_timeout": "0.02"}
    )
    first = replayed(lines, playbooks={"crew": playbook("crew", "fee", priority=9)}).first
    answered = {
        (each.ask.party, each.answer != "silent") for each in concessions(first.what_if.story)
    }
    assert answered == {(0, True), (1, False)}


def test_many_negotiations_are_summed_up():
    lines = journal("a") + journal("b", {"crew": generous})
    seen = []
    result = replayed(lines, settings={"max_rounds": 0}, each=seen.append)
    crew = [each.what_if.outcome.satisfaction["crew"] for each in seen]
    assert result.difference.satisfaction["crew"].what_if == pytest.approx(sum(crew) / 2)
    assert result.difference.changed == sum(each.what_if.changed for each in seen) > 0
    assert result.difference.rounds.what_if == 0 < result.difference.rounds.recorded


def test_a_playbook_is_tried_on_the_deals_that_it_fits():
    lines = journal() + list(play(comity.load(SOME[0])).journal("salt"))
    difference = replayed(lines, playbooks={"crew": SCENARIO["playbooks"]["crew"]}).difference
    assert (difference.decided, difference.misfits, difference.changed) == (1, 1, 0)


def test_a_playbook_that_fits_no_deal_is_refused_with_its_line(tmp_path):
    file = tmp_path / "crew.yaml"
    file.write_text("positions:\n  port: Cork\n  damage: shared\n  fee: 221\n")
    with pytest.raises(comity.BadInput, match=r"crew\.yaml:4: .*grid"):
        replayed(journal(), playbooks={"crew": file})


def test_a_misspelt_party_or_setting_is_refused():
    with pytest.raises(comity.BadInput, match="nearest is 'crew'"):
        replayed(journal(), playbooks={"crow": SCENARIO["playbooks"]["crew"]})
    with pytest.raises(comity.BadInput, match="nearest is 'policy'"):
        replayed([], settings={"polcy": "stake"})


def fee_offers(lines, until):
    state = replayed(lines, until=until).first.state
    return state, [(each.low, each.high, each.final) for each in state.offers[:2]]


def test_the_state_is_that_after_the_rounds_answers():
    lines = journal()
    assert fee_offers(lines, 0)[1] == [("200", "220", False), ("380", "400", False)]
    assert fee_offers(lines, 1)[1] == [("200", "220", False), ("340", "400", False)]
    state, offers = fee_offers(lines, 99)
    # Each has a room of 140, and a concession is 40: so a reach of 35 is none, and of 70 is one.
    assert offers == [("200", "220", True), ("340", "400", True)]
    assert (state.round, state.ended) == (3, True)


def test_the_state_of_an_unfinished_log_says_who_is_awaited():
    assert fee_offers(journal()[:2], 1)[0].waiting_for == ["yard"]
    assert fee_offers(journal()[:3], 1)[0].waiting_for == ["yard"]
    assert fee_offers(journal()[:3], 0)[0].waiting_for == []
