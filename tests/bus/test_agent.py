import asyncio
import threading
import time
from decimal import Decimal

import pytest

import comity
from comity.agent.inbox_lanes import MAX_IN_HAND
from tests.rig.outsider import read_topic
from tests.rig.parties import DEAL, PLAYBOOKS, in_process, until, with_settings


def eager(query):
    return comity.concede(query) if query.round > 2 else {a.clause: a.suggested for a in query.asks}


async def test_an_agent_that_starts_after_the_opening_picks_it_up(table):
    negotiation = await table.open()

    async with table.agent("buyer"), table.agent("vendor"):
        agreement = await negotiation.result(60)

    assert (agreement.terms, agreement.rounds) == ({"price": "94"}, 5)


async def test_an_agent_that_restarts_in_the_middle_of_a_round_answers_that_round(table):
    asked = asyncio.Event()

    async def stall_in_round_two(query):
        if query.round == 2:
            asked.set()
            await asyncio.Future()
        return comity.concede(query)

    async with table.agent("buyer"):
        first_life = asyncio.create_task(table.agent("vendor", strategy=stall_in_round_two).run())
        negotiation = await table.open()
        await asked.wait()
        first_life.cancel()
        await asyncio.gather(first_life, return_exceptions=True)
        async with table.agent("vendor"):
            agreement = await negotiation.result(30)

    assert (agreement.terms, agreement.rounds) == ({"price": "94"}, 5)


async def test_a_strategy_gets_the_same_queries_and_result_as_in_process(table):
    here, there = [], []

    def recording(queries):
        return lambda query: queries.append(query) or eager(query)

    expected = in_process(vendor=recording(here))
    async with table.agent("buyer"), table.agent("vendor", strategy=recording(there)):
        agreement = await table.negotiate()

    assert (agreement.terms, agreement.rounds) == (expected.terms, expected.rounds)
    assert [(q.round, q.asks) for q in there] == [(q.round, q.asks) for q in here]
    assert there[0].asks[0].offers["buyer"] == comity.Range(Decimal(84), Decimal(84))
    assert not hasattr(there[0], "ticket")


async def test_strategies_that_raise_hang_or_talk_nonsense_affect_only_their_own_negotiation(table):
    deal, release = with_settings(round_timeout=4), threading.Event()
    answers = {
        "raises": lambda query: 1 / 0,
        "exits": lambda query: exit(1),
        "hangs": lambda query: release.wait(),
        "nothing": lambda query: None,
        "narrows": lambda query: {"price": (80, 81)},
        "floods": lambda query: {"price": ("8" * 5_000_000, "120")},
        "sound": comity.concede,
    }

    def strategy(query):
        return answers[query.metadata["kind"]](query)

    async with table.agent("buyer", deal), table.agent("vendor", deal, strategy=strategy):
        results = await asyncio.gather(
            *[table.negotiate(deal, metadata={"kind": k}) for k in answers]
        )
        release.set()

    *broken, sound = results
    unmoved = in_process(deal, vendor=lambda query: {})
    assert [(each.terms, each.rounds) for each in broken] == [(unmoved.terms, unmoved.rounds)] * 6
    assert sound.rounds == in_process(deal).rounds != unmoved.rounds
    assert sound.at < results[list(answers).index("hangs")].at


async def test_a_playbook_function_decides_for_each_invitation(table):
    def playbook_for(invitation):
        return {"good": PLAYBOOKS["vendor"], "unwanted": None}[invitation.metadata["order"]]

    vendor = comity.Agent(
        name=table.names["vendor"], playbook=playbook_for, **table.services.connection
    )
    async with table.agent("buyer"), vendor:
        good, unwanted = await asyncio.gather(
            *[table.negotiate(metadata={"order": order}) for order in ("good", "unwanted")]
        )

    assert good.terms == {"price": "94"}
    assert (unwanted.reason, unwanted.by) == ("declined", ["vendor"])


async def test_an_agent_declines_another_deal_and_a_stranger(table):
    async with table.agent("buyer"), table.agent("vendor", with_settings(fairness_gap=99)):
        other_deal = await table.negotiate()
    async with table.agent("buyer", counterparts=None), table.agent("vendor"):
        stranger = await table.negotiate()

    assert (other_deal.reason, other_deal.by) == ("declined", ["vendor"])
    assert (stranger.reason, stranger.by) == ("declined", ["buyer"])
    assert other_deal.decline_reason == "another deal"
    assert stranger.decline_reason == "another counterpart"


async def test_on_close_gets_its_own_figures_and_is_called_again_until_it_works(table):
    calls = []

    def book_order(closing):
        calls.append(closing)
        if len(calls) == 1:
            raise OSError("the database is away")

    async with table.agent("buyer"), table.agent("vendor", on_close=book_order):
        await table.negotiate()
        await until(lambda: len(calls) == 2, "a second call")

    closing = calls[1]
    assert (closing.party, closing.terms, closing.satisfaction) == ("vendor", {"price": "94"}, 45)
    assert (closing.stakes, closing.clause_satisfaction) == ({"price": 0.36}, {"price": 45})


async def test_a_result_that_on_close_never_took_comes_again_after_a_restart(table):
    failed, taken = [], []

    async def fail(closing):
        failed.append(closing)
        raise OSError

    async with table.agent("buyer"), table.agent("vendor", on_close=fail):
        await table.negotiate()
        await until(lambda: failed, "the closing")
    async with table.agent("vendor", on_close=taken.append):
        await until(lambda: taken, "the closing again")

    assert taken == failed[:1]


async def test_an_agent_goes_on_negotiating_behind_more_closings_than_it_can_hold(
    table, monkeypatch
):
    async def book_order(closing):
        await is_back.wait()
        booked.append(closing.negotiation)

    is_back, booked = asyncio.Event(), []
    monkeypatch.setitem(MAX_IN_HAND, "closing", 1)
    async with table.agent("buyer"), table.agent("vendor", strategy=eager, on_close=book_order):
        agreements = await asyncio.gather(*[table.negotiate() for _ in range(5)])
        agreements.append(await table.negotiate())
        is_back.set()
        await until(lambda: len(booked) >= 6, "every closing")

    assert {each.rounds for each in agreements} == {in_process(vendor=eager).rounds}
    assert sorted(booked) == sorted(each.negotiation for each in agreements)


async def test_kafka_is_told_to_keep_an_agents_offsets_however_long_it_is_away(table):
    """Kafka's shortest retention is a minute, so this reads the date that it has noted."""
    async with table.agent("buyer") as buyer, table.agent("vendor"):
        await table.negotiate()

    group = table.services.topic(f"agent.{buyer.name}").encode()
    records = read_topic(table.services.kafka, "__consumer_offsets")
    commits = [each for each in records if group in each.key() and b".inbox." in each.key()]
    years = {(int.from_bytes(x.value()[-8:]) / 1000 - time.time()) // 31_557_600 for x in commits}
    assert years == {99}


async def test_a_party_withdraws_from_its_strategy_or_at_any_time(table):
    def leave(query):
        raise comity.Withdraw

    async with table.agent("buyer"), table.agent("vendor", strategy=leave):
        from_strategy = await table.negotiate()

    invited = []
    buyer = table.agent("buyer", playbook=lambda each: invited.append(each) or PLAYBOOKS["buyer"])
    async with buyer:
        negotiation = await table.open()
        await until(
            lambda: negotiation.id in [each.negotiation for each in invited], "an invitation"
        )
        await buyer.withdraw(negotiation.id)
        while_joining = await negotiation.result(30)

    assert (from_strategy.reason, from_strategy.by) == ("withdrawn", ["vendor"])
    assert (while_joining.reason, while_joining.by) == ("withdrawn", ["buyer"])


async def test_an_agent_that_delegated_and_restarted_can_still_withdraw(table):
    asked = asyncio.Event()

    async def stall(query):
        asked.set()
        await asyncio.Future()

    async with table.agent("vendor", strategy=stall):
        async with table.agent("buyer"):
            negotiation = await table.open()
            await asyncio.wait_for(asked.wait(), 60)
        closings = []
        async with table.agent("buyer", on_close=closings.append) as restarted:
            await restarted.withdraw(negotiation.id)
            agreement = await negotiation.result(30)
            await until(lambda: closings, "the closing")
            for id in negotiation.id, "never-opened":
                with pytest.raises(comity.BadInput, match="no open negotiation"):
                    await restarted.withdraw(id)

    assert (agreement.reason, agreement.by) == ("withdrawn", ["buyer"])


async def test_withdrawing_through_an_agent_that_has_stopped_is_an_error_and_no_hang(table):
    invited = []
    buyer = table.agent("buyer", playbook=lambda each: invited.append(each) or PLAYBOOKS["buyer"])
    async with buyer:
        negotiation = await table.open()
        await until(lambda: invited, "an invitation")

    with pytest.raises(comity.BusError, match="is not running"):
        await asyncio.wait_for(buyer.withdraw(negotiation.id), 5)
    async with buyer:
        await asyncio.wait_for(buyer.withdraw(negotiation.id), 30)
    assert (await negotiation.result(30)).reason == "withdrawn"


async def test_an_agent_that_was_stopped_can_run_again(table):
    deal = with_settings(join_timeout=15)
    buyer = table.agent("buyer", deal)
    async with table.agent("vendor", deal):
        for _ in range(2):
            async with buyer:
                assert (await table.negotiate(deal)).status == "agreed"


async def test_an_agent_says_so_when_its_namespace_does_not_exist(deployment, caplog):
    async with comity.Agent(name="early", playbook=print, **deployment.connection):
        assert "no such namespace yet" in caplog.text


async def test_a_party_that_never_joins_ends_it_at_the_deadline(table):
    deal = with_settings(join_timeout=2)

    async with table.agent("buyer", deal):
        agreement = await table.negotiate(deal)

    assert (agreement.status, agreement.reason) == ("no_deal", "timeout")
    assert "vendor" in agreement.by


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"playbook": PLAYBOOKS["buyer"], "name": "acme"}, "needs its `deal` and `party`"),
        ({"playbook": print}, "name: is needed"),
        ({"playbook": print, "name": "Acme Inc"}, "'Acme Inc' is not an agent's name"),
        ({"deal": DEAL, "party": "byer", "playbook": print}, "the nearest is 'buyer'"),
        ({"deal": DEAL, "party": "buyer", "playbook": {"positions": {}}}, "'price'"),
        ({"playbook": print, "name": "acme", "strategy": "mine:eager"}, "strategy: must be a func"),
        ({"playbook": print, "name": "acme", "on_close": []}, "on_close: must be a function"),
        ({"playbook": print, "name": "acme", "deals": 0}, "deals: must be a whole number"),
        ({"playbook": print, "name": "acme", "attempts": "all"}, "attempts: must be .* or 'any'"),
        ({"playbook": print, "name": "acme", "mandate": "a b"}, "'a b' is not a mandate's id"),
        ({"playbook": print, "name": "acme", "kafka": "http://x/"}, "must be HOST:PORT"),
    ],
)
def test_an_agent_that_could_never_work_is_refused_at_once(options, message):
    with pytest.raises(comity.BadInput, match=message):
        comity.Agent(**options)
