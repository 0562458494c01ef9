"""What holds for `negotiate` and `negotiate_async` alike, and then for each alone."""

import asyncio
import copy
import pickle
import stat
import threading
import time
from datetime import date, timedelta
from decimal import Decimal

import pytest

import comity
from comity import AnswerGiven, AskSent, DeadlineMissed, PartyLeft, Range
from tests.embedded.histories import asks_in
from tests.embedded.order import ORDER
from tests.rig.parties import DEAL, PLAYBOOKS
from tests.vectors import VECTORS, stated_part

HAGGLE = DEAL | {"playbooks": PLAYBOOKS}


@pytest.fixture(params=["plain", "async"])
def negotiate(request):
    if request.param == "plain":
        return comity.negotiate
    return lambda *given, **named: asyncio.run(comity.negotiate_async(*given, **named))


async def hang(query):
    await asyncio.Event().wait()


def withdraw(query):
    raise comity.Withdraw


def test_settings_take_the_place_of_the_scenarios_own_for_one_call(negotiate):
    scenario = comity.load(HAGGLE | {"settings": {"policy": "maxmin"}})
    expected = comity.negotiate(HAGGLE | {"settings": {"policy": "maxmin", "max_rounds": 1}})

    for settings in {"max_rounds": 1}, comity.Settings(max_rounds=1):
        assert negotiate(scenario, settings=settings) == expected
    assert negotiate(scenario).rounds > 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"polcy": "maxmin"}, "^settings.polcy: .* nearest is 'policy'"), (3, "must be a mapping")],
)
def test_a_faulty_setting_is_named(negotiate, settings, message):
    with pytest.raises(comity.BadInput, match=message):
        negotiate(HAGGLE, settings=settings)


def test_a_log_is_private_verifies_with_the_same_history_and_is_never_replaced(negotiate, tmp_path):
    log = tmp_path / "log.jsonl"
    outcome = negotiate(ORDER, {"buyer": comity.concede}, settings={"max_rounds": 2}, log=log)

    with pytest.raises(comity.BadInput, match=r"exists already; .* or remove it"):
        negotiate(ORDER, log=log)
    replayed = comity.replay(log)
    assert replayed.verdicts == {"verified": 1}
    assert (replayed.first.outcome, replayed.first.outcome.history) == (outcome, outcome.history)
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    what_if = comity.replay(log, settings={"max_rounds": 1}).first.what_if.outcome
    assert what_if.history == tuple(each for each in outcome.history if each.round == 1)


def test_a_strategy_that_raises_is_named_and_leaves_no_log(negotiate, tmp_path):
    async def fail(query):
        raise TimeoutError("of its own")

    with pytest.raises(comity.StrategyError, match=r"'vendor', in round 1, raised .*of its own"):
        negotiate(HAGGLE, {"vendor": fail}, log=tmp_path / "log")

    assert list(tmp_path.iterdir()) == []


def test_the_history_holds_each_ask_and_answer_of_the_vectors():
    for vector in VECTORS:
        history = comity.negotiate(vector["scenario"]).history
        assert asks_in(history) == sorted(vector["asks"], key=str)
        assert len(history) == 2 * len(vector["asks"])


@pytest.mark.parametrize("late", [hang, lambda query: time.sleep(0.25) or comity.concede(query)])
def test_a_missed_deadline_shows_in_the_history_the_repr_and_the_log(negotiate, caplog, late):
    outcome = negotiate(HAGGLE, {"vendor": late}, settings={"round_timeout": 0.05})

    assert outcome.history[:4] == (
        AskSent(1, "vendor", "price", "flexibility", Range(116, 116), Range(108, 116)),
        DeadlineMissed(1, "vendor"),
        AskSent(2, "buyer", "price", "overlap", Range(84, 84), Range(84, 92)),
        AnswerGiven(2, "buyer", "price", Range(84, 92), final=False),
    )
    assert "missed_deadlines=[DeadlineMissed(round=1, party='vendor')]" in repr(outcome)
    [warning] = caplog.records
    assert (warning.name, warning.levelname) == ("comity", "WARNING")
    assert "party='vendor' round=1" in warning.message


def test_a_withdrawal_ends_the_history(negotiate):
    outcome = negotiate(HAGGLE, {"vendor": withdraw})

    assert (outcome.reason, outcome.history[-1]) == ("withdrawn", PartyLeft(1, "vendor"))


@pytest.mark.parametrize(
    "twin",
    [copy.copy, copy.deepcopy, comity.Outcome.model_copy, lambda o: pickle.loads(pickle.dumps(o))],
)
def test_a_copy_of_an_outcome_has_its_history(twin):
    assert twin(comity.negotiate(ORDER)).history == comity.negotiate(ORDER).history != ()


def test_the_history_is_neither_compared_nor_dumped_and_takes_no_playbook_into_a_pickle():
    outcome = comity.negotiate(ORDER)
    bare = comity.Outcome.model_validate_json(outcome.model_dump_json())

    assert b"comity_engine" not in pickle.dumps(outcome)
    assert outcome == bare
    assert outcome.history != bare.history == ()
    assert outcome == bare
    assert "history" not in outcome.model_dump_json() + str(dict(outcome))


def test_a_strategy_gets_its_deadline_the_agents_and_dates_and_may_answer_with_dates(negotiate):
    queries, started = [], time.time()

    def a_week_more(query):
        queries.append(query)
        asks = [ask for ask in query.asks if ask.kind == "date" and len(queries) == 1]
        return {ask.clause: (ask.offer.low - timedelta(7), ask.offer.high) for ask in asks}

    clauses = ORDER["clauses"][1:2]
    playbooks = {
        party: {"positions": {"start": day}}
        for party, day in (("buyer", date(2027, 4, 1)), ("vendor", date(2027, 7, 1)))
    }
    outcome = negotiate(
        ORDER | {"clauses": clauses, "playbooks": playbooks}, {"vendor": a_week_more}
    )

    assert queries[0].agents == {"buyer": "buyer", "vendor": "vendor"}
    assert int(started) + 60 <= queries[0].deadline / 1000 <= time.time() + 60
    widened = Range(date(2027, 6, 24), date(2027, 7, 1))
    assert AnswerGiven(1, "vendor", "start", widened, False) in outcome.history


def test_an_ask_tells_which_points_a_range_holds():
    asks = {}

    def note(query):
        asks.update({ask.clause: ask for ask in query.asks} | asks)
        return comity.concede(query)

    assert comity.negotiate(ORDER, {"buyer": note}) == comity.negotiate(ORDER)
    assert Decimal("83.5") in asks["price"].offer
    assert date(2027, 4, 2) in asks["start"].suggested
    assert asks["size"].options_in(asks["size"].suggested) == ["medium", "large"]


async def test_negotiate_async_gives_the_outcomes_of_the_vectors():
    async def concede(query):
        return comity.concede(query)

    for vector in VECTORS[::6]:
        first, second, *_ = vector["scenario"]["parties"]
        strategies = {first: concede, second: comity.concede}
        outcome = await comity.negotiate_async(vector["scenario"], strategies)
        assert stated_part(outcome, vector["expected"]) == vector["expected"]


async def test_a_rounds_strategies_run_side_by_side_on_the_callers_loop():
    both, loops = asyncio.Barrier(2), set()

    async def meet(query):
        loops.add(asyncio.get_running_loop())
        await both.wait()
        return comity.concede(query)

    scenario = HAGGLE | {"playbooks": PLAYBOOKS | {"buyer": {"positions": {"price": 84}}}}
    outcome = await comity.negotiate_async(scenario, {"buyer": meet, "vendor": meet})

    assert outcome == comity.negotiate(scenario)
    assert loops == {asyncio.get_running_loop()}


async def test_cancelling_it_cancels_the_strategy_and_leaves_no_log(tmp_path):
    waiting, tasks = asyncio.Event(), asyncio.all_tasks()

    async def wait(query):
        waiting.set()
        await hang(query)

    task = asyncio.create_task(comity.negotiate_async(HAGGLE, {"vendor": wait}, log=tmp_path / "l"))
    await waiting.wait()
    task.cancel()

    with pytest.raises(asyncio.CancelledError):
        await task
    assert asyncio.all_tasks() == tasks
    assert not (tmp_path / "l").exists()


async def test_a_long_search_holds_up_neither_the_loop_nor_a_timeout(monkeypatch):
    from comity_engine.negotiation import phases

    resolve, release, ended = phases.resolve, threading.Event(), []

    def long_search(*given, **named):
        ended.append(release.wait(20))
        return resolve(*given, **named)

    monkeypatch.setattr(phases, "resolve", long_search)
    try:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(comity.negotiate_async(HAGGLE), 0.2)
        assert ended == []
    finally:
        release.set()
