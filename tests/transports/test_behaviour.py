"""What agents and clients do on every transport. It is one file, so that it shares one gateway."""

import asyncio
import secrets
import threading
from decimal import Decimal

import pytest

import comity
from comity.agent.limits import MAX_IN_HAND
from comity.consent.keys import new_key
from comity_engine import canonical, signer
from tests.coordinator import test_tenders as tender
from tests.embedded import test_approval as approval
from tests.embedded.test_approval import BUYER, CHEAPER, VENDOR, Script
from tests.rig.parties import (
    DEAL,
    PLAYBOOKS,
    endings,
    in_process,
    left_by,
    results,
    until,
    with_settings,
)

DAY = 86_400
DEFAULTS = {"deals": None, "attempts": None}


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


async def test_a_programs_number_with_three_decimals_is_never_taken_for_thousands(table):
    deal = DEAL | {"clauses": [{"id": "price", "min": 0, "max": 5000, "step": "0.125"}]}
    prices = {"buyer": 1.125, "vendor": 4.125}
    playbooks = {party: {"positions": {"price": {"prefer": at}}} for party, at in prices.items()}
    strategies = {"buyer": lambda _: {"price": (Decimal("1.125"), Decimal("3.500"))}}

    buyer = table.agent("buyer", deal, playbook=playbooks["buyer"], strategy=strategies["buyer"])
    async with buyer, table.agent("vendor", deal, playbook=playbooks["vendor"]):
        agreement = await (await table.open(deal)).result(20)

    expected = comity.negotiate(deal | {"playbooks": playbooks}, strategies)
    assert (agreement.terms, agreement.rounds) == (expected.terms, expected.rounds)


async def test_a_playbook_function_decides_for_each_invitation(table):
    def playbook_for(invitation):
        return {"good": PLAYBOOKS["vendor"], "unwanted": None}[invitation.metadata["order"]]

    vendor = comity.Agent(
        name=table.names["vendor"], playbook=playbook_for, **table.connection_of("vendor")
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


@pytest.mark.usefixtures("prompt_stop")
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


async def test_a_counter_and_two_signatures_give_the_terms_in_process_and_a_certificate(table):
    deal, closings = approval.DEAL | {"settings": {"signatures": True}}, []
    keys, answers = {party: new_key() for party in DEAL["parties"]}, [comity.Counter(CHEAPER)]
    buyer = table.agent("buyer", deal, playbook=BUYER, key=keys["buyer"], approve=Script(*answers))
    vendor = table.agent(
        "vendor", deal, playbook=VENDOR, key=keys["vendor"], on_close=closings.append
    )

    async with buyer, vendor:
        agreement = await table.negotiate(deal)
        await until(lambda: closings, "the closing")

    assert agreement.terms == approval.negotiate({"signatures": True}, buyer=Script(*answers)).terms
    certificate = closings[0].certificate
    assert certificate.document["terms"] == agreement.terms
    for party, key in keys.items():
        assert signer(
            certificate.consent[party].signature, canonical(certificate.document), party, key
        )


# Caps


async def test_by_default_an_agent_declines_a_second_probe(table):
    def peek_and_leave(query):
        raise comity.Withdraw

    async with table.agent("buyer", strategy=peek_and_leave), table.agent("vendor", **DEFAULTS):
        first, second = await table.negotiate(), await table.negotiate()

    assert (first.reason, first.by) == ("withdrawn", ["buyer"])
    assert (second.by, second.decline_reason) == (["vendor"], "mandate used")


async def test_by_default_an_agent_sells_once_among_ten_openings_and_returns(table):
    negotiations, closings = [await table.open() for _ in range(10)], []
    vendor = table.agent("vendor", on_close=closings.append, **DEFAULTS)

    async with table.agent("buyer"):
        await asyncio.wait_for(vendor.run(), 90)

    assert endings(await results(negotiations)) == ["agreed"] + ["declined"] * 9
    assert "agreed" in endings(closings)
    assert vendor.mandate_used == "1 deal made"


async def test_a_restart_with_no_named_mandate_counts_only_what_was_left_open(table):
    vendor = table.agent("vendor", **DEFAULTS)
    async with left_by(table, vendor) as (first, go_on):
        second = await table.open()
        async with vendor:
            go_on.set()
            agreements = await results([first, second])
        async with vendor:
            agreements.append(await table.negotiate())

    assert [each.reason for each in agreements] == [None, "declined", None]


# Clients


async def test_a_new_client_finds_results_that_were_made_before_it_started(table):
    async with table.agent("buyer"), table.agent("vendor"):
        made = await asyncio.gather(*[table.negotiate() for _ in range(30)])

    async with comity.Client(**table.connection_of(None)) as later:
        found = await asyncio.gather(*[later.result(each.negotiation, 30) for each in made])

    assert found == made


async def test_a_result_can_be_awaited_before_its_negotiation_is_opened(table):
    id = f"Bestellung {secrets.token_hex(4)} für Zürich"
    waiting = asyncio.create_task(table.client.result(id, 60))

    async with table.agent("buyer"), table.agent("vendor"):
        agreement = await table.negotiate(id=id)

    assert await waiting == agreement


async def test_a_result_that_does_not_come_times_out(table):
    with pytest.raises(TimeoutError):
        await table.client.result("never opened", timeout=0.2)


async def test_an_extension_adds_to_the_deadline_up_to_ninety_days_in_all(table):
    client, id = table.client, (await table.open()).id

    first, second = await client.extend(id, 60), await client.extend(id, 89 * DAY)
    with pytest.raises(comity.Refused, match="a wait may last 90 days in all"):
        await client.extend(id, DAY)
    await client.cancel(id)

    assert second - first == 89 * DAY * 1000


async def test_a_cancelled_negotiation_has_no_deal_and_can_be_changed_no_more(table):
    client, negotiation = table.client, await table.open()

    await client.cancel(negotiation.id)

    agreement = await negotiation.result(60)
    assert (agreement.status, agreement.reason, agreement.by) == ("no_deal", "cancelled", [])
    with pytest.raises(comity.Refused, match=r"the extension was refused: .* has ended"):
        await client.extend(negotiation.id, 60)
    with pytest.raises(comity.Refused, match="no negotiation 'never opened'"):
        await client.cancel("never opened")


async def test_bad_arguments_are_refused_by_name_before_anything_is_sent(table):
    client = table.client
    for call, cause in [
        (client.cancel(""), "id: '' is not a negotiation's id"),
        (client.extend("", 60), "id: '' is not a negotiation's id"),
        (client.extend("n", 0), "seconds: "),
        (client.extend("n", 1.5), "seconds: "),
        (client.open(DEAL, opener="Acme Ltd"), "opener: 'Acme Ltd' is not an agent's name"),
    ]:
        with pytest.raises(comity.BadInput, match=cause):
            await call


async def test_the_same_opening_again_gives_the_same_result_and_another_is_refused(table):
    id = f"../{secrets.token_hex(4)}?#%2F"
    first, again = await table.open(id=id), await table.open(id=id)
    with pytest.raises(comity.Refused, match="is taken") as refusal:
        await table.open(with_settings(max_rounds=1), id=id)
    await table.client.cancel(id)
    agreement, last = await first.result(60), await table.open(id=id)

    assert [each.receipt.state for each in (first, again, last)] == ["new", "open", "ended"]
    assert (await last.result(60), refusal.value.code) == (agreement, "conflict")
    assert (agreement.opening, agreement.agents) == (first.receipt.opening, table.names)


# Drafts and tenders


async def test_an_answer_that_is_refused_brings_the_draft_again_with_the_cause(table):
    drafts, deal = [], approval.DEAL

    def approve(draft):
        drafts.append(draft)
        return True if draft.refusals else comity.Counter(BUYER)

    buyer = table.agent("buyer", deal, playbook=BUYER, approve=approve)
    async with buyer, table.agent("vendor", deal, playbook=VENDOR):
        agreement = await table.negotiate(deal)

    assert agreement.terms == approval.negotiate().terms
    assert [(each.number, each.refusals) for each in drafts] == [(1, 0), (1, 1)]
    assert "playbook" in drafts[1].refusal


async def test_each_side_of_a_tender_is_invited_and_told_what_is_its_own(table):
    invitations, closings = {}, {}
    names = {name: await table.new_name(name) for name in ("acme", "bolt")}
    playbooks = {"buyer": tender.buyer()} | {name: tender.SELLERS[name] for name in names}

    def agent(name):
        def playbook_for(invitation):
            invitations[name] = invitation
            return playbooks[name]

        own = {"playbook": playbook_for, "on_close": lambda each: closings.update({name: each})}
        return comity.Agent(name=table.names[name], **own, **table.connection_of(name))

    agents, candidates = {"buyer": table.names["buyer"]}, {"seller": names}
    async with agent("buyer"), agent("acme"), agent("bolt"):
        opened = await table.client.open(tender.DEAL, agents=agents, candidates=candidates)
        agreement = await opened.result(60)
        await until(lambda: len(closings) == 3, "the closings")

    own = {"buyer": playbooks.pop("buyer")}
    expected = comity.negotiate(
        tender.DEAL | {"playbooks": own, "candidates": {"seller": playbooks}}
    )
    buyer, winner, loser = closings["buyer"], closings["acme"], closings["bolt"]
    assert (agreement.terms, agreement.winner) == (expected.terms, "acme")
    assert agreement.candidates == candidates
    assert invitations["buyer"].candidates == {"seller": list(names.values())}
    assert invitations["bolt"].deal == comity.load_deal(tender.DEAL)
    assert {"buyer": buyer.satisfaction, "seller": winner.satisfaction} == expected.satisfaction
    assert (buyer.bids, winner.bids, buyer.agents) == (2, None, agreement.agents)
    assert (loser.reason, loser.all_joined, loser.terms) == ("not_awarded", True, {})
    assert names["acme"] not in invitations["bolt"].model_dump_json() + loser.model_dump_json()


# Deadlines come last, as a gateway lets none pass in its first 10 s


@pytest.mark.usefixtures("prompt_stop")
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
        opened = [await table.open(deal, metadata={"kind": kind}) for kind in answers]
        sound = await opened.pop().result(60)
        await table.let_pass(4)
        broken = await results(opened)
        release.set()

    unmoved = in_process(deal, vendor=lambda query: {})
    assert [(each.terms, each.rounds) for each in broken] == [(unmoved.terms, unmoved.rounds)] * 6
    assert sound.rounds == in_process(deal).rounds != unmoved.rounds
    assert sound.at < broken[list(answers).index("hangs")].at


async def test_a_party_that_never_joins_ends_it_at_the_deadline(table):
    deal = with_settings(join_timeout=1)

    async with table.agent("buyer", deal):
        negotiation = await table.open(deal)
        await table.let_pass(1)
        agreement = await negotiation.result(60)

    assert (agreement.status, agreement.reason) == ("no_deal", "timeout")
    assert "vendor" in agreement.by
