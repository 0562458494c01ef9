import asyncio
import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import comity
from comity import HOLD, Counter, DraftAnswered, DraftSent
from comity.embedded import play

DEAL = {
    "parties": ["buyer", "vendor"],
    "clauses": [
        {"id": "price", "min": 0, "max": 150},
        {"id": "months", "min": 12, "max": 36},
    ],
}


def playbook(price, months=24, **fields):
    return {"positions": {"price": price, "months": months}, **fields}


BUYER = playbook({"prefer": 84, "max": 110}, 12)
VENDOR = playbook({"prefer": 116, "min": 90}, 36)
CHEAPER = playbook({"prefer": 84, "max": 95}, 12)
DEARER = playbook({"prefer": 116, "min": 105}, 36)


def scenario(**settings):
    return DEAL | {"settings": settings, "playbooks": {"buyer": BUYER, "vendor": VENDOR}}


class Script:
    """Gives its answers in turn, and then accepts."""

    def __init__(self, *answers):
        self.answers, self.drafts = list(answers), []

    def __call__(self, draft):
        self.drafts.append(draft)
        return self.answers.pop(0) if self.answers else True

    @property
    def prices(self):
        return [draft.terms["price"] for draft in self.drafts]


def negotiate(settings=None, log=None, **approvals):
    return comity.negotiate(scenario(**settings or {}), approvals=approvals, log=log)


PLAIN = negotiate()


def test_the_first_draft_is_what_would_have_been_agreed_with_the_partys_own_figures():
    outcome = negotiate(buyer=(buyer := Script()))

    [draft] = buyer.drafts
    assert outcome == PLAIN
    assert (draft.number, draft.terms, draft.party) == (1, PLAIN.terms, "buyer")
    assert draft.satisfaction == PLAIN.satisfaction["buyer"]
    assert (draft.may_hold, draft.may_counter, draft.previous) == (False, True, None)
    assert draft.deal == comity.load_deal(scenario())
    assert outcome.history[-2:] == (
        DraftSent(1, PLAIN.terms, None),
        DraftAnswered(1, "buyer", "accept"),
    )


def test_one_rejection_ends_it_whatever_the_others_answer():
    for other in True, Counter(CHEAPER):
        outcome = negotiate(buyer=Script(other), vendor=Script(False))
        assert (outcome.reason, outcome.by, outcome.terms) == ("rejected", ["vendor"], {})


def test_silence_ends_it_as_a_timeout():
    outcome = negotiate({"approval_timeout": 0.01}, buyer=lambda _: time.sleep(0.02) or True)

    assert (outcome.reason, outcome.by) == ("timeout", ["buyer"])
    assert outcome.history[-1] == comity.DeadlineMissed(PLAIN.rounds, "buyer", draft=1)


def test_no_draft_is_sent_where_there_is_no_deal():
    apart = scenario() | {"playbooks": {"buyer": BUYER | {"walk_away": 100}, "vendor": VENDOR}}

    outcome = comity.negotiate(apart, approvals={"buyer": (buyer := Script())})

    assert (outcome, buyer.drafts) == (comity.negotiate(apart), [])
    assert outcome.reason == "walk_away"


def test_a_counter_gives_what_the_latest_playbooks_give_with_no_rounds():
    outcome = negotiate(buyer=Script(Counter(CHEAPER)), vendor=(vendor := Script()))

    playbooks = {"playbooks": {"buyer": CHEAPER, "vendor": VENDOR}}
    expected = comity.negotiate(scenario(max_rounds=0) | playbooks)
    assert outcome.terms == expected.terms != PLAIN.terms
    assert outcome.satisfaction == expected.satisfaction
    assert vendor.drafts[1].previous.terms == PLAIN.terms


def test_a_clause_that_nobody_reopened_keeps_its_term_unless_a_limit_now_forbids_it():
    both_ways = playbook({"prefer": 84, "max": 95}, 36)
    kept = negotiate(buyer=Script(Counter(both_ways, reopen=["price"])), vendor=Script())
    moved = negotiate(buyer=Script(Counter(both_ways)), vendor=Script())
    forced = negotiate(buyer=Script(Counter(both_ways, reopen=[])), vendor=Script())

    assert kept.terms["months"] == PLAIN.terms["months"] != moved.terms["months"] == "36"
    assert forced.terms == kept.terms
    assert int(kept.terms["price"]) <= 95


def test_a_party_that_was_bound_by_joining_never_ends_below_its_first_draft():
    outcome = negotiate(buyer=(buyer := Script(Counter(CHEAPER))))

    assert int(outcome.terms["price"]) <= 95
    assert outcome.satisfaction["vendor"] >= PLAIN.satisfaction["vendor"]
    assert buyer.drafts[1].repeats is None


def test_counters_that_give_no_deal_are_discarded_and_the_last_draft_comes_again():
    buyer, vendor = Script(Counter(CHEAPER)), Script(Counter(DEARER))

    outcome = negotiate(buyer=buyer, vendor=vendor)

    assert outcome == PLAIN
    assert [(d.number, d.repeats, d.may_hold) for d in buyer.drafts] == [
        (1, None, False),
        (2, 1, False),
    ]


def test_a_hold_beats_a_counter_and_brings_back_the_draft_before_with_its_playbooks():
    tighter = playbook({"prefer": 84, "max": 92}, 12)
    buyer = Script(Counter(CHEAPER), Counter(tighter), Counter(CHEAPER))
    vendor = Script(True, HOLD)

    negotiate({"max_drafts": 5}, buyer=buyer, vendor=vendor)

    first, second, third, fourth = buyer.prices
    assert third == first != second == fourth
    assert buyer.drafts[2].satisfaction == PLAIN.satisfaction["buyer"]


def test_at_max_drafts_a_counter_is_refused_and_a_hold_is_not():
    buyer = Script(Counter(CHEAPER), Counter(BUYER), HOLD)

    outcome = negotiate({"max_drafts": 2}, buyer=buyer, vendor=Script())

    assert [(d.number, d.refusals) for d in buyer.drafts] == [(1, 0), (2, 0), (2, 1), (3, 0)]
    assert "max_drafts" in buyer.drafts[2].refusal
    assert outcome == PLAIN


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Counter(playbook({"prefer": 84, "max": 110, "firmness": 3}, "12")), "is the same"),
        (HOLD, "is the first"),
        (Counter(CHEAPER, reopen=["prise"]), "the nearest is 'price'"),
    ],
)
def test_a_function_that_keeps_giving_a_refused_answer_has_rejected(answer, cause, caplog):
    outcome = negotiate(buyer=(buyer := Script(*[answer] * 10)))

    assert (outcome.reason, len(buyer.drafts)) == ("rejected", 4)
    assert cause in buyer.drafts[1].refusal
    assert cause in caplog.text


def test_after_three_refused_counters_a_party_may_still_accept():
    outcome = negotiate(buyer=(buyer := Script(*[Counter(BUYER)] * 3)))

    assert outcome == PLAIN
    assert [draft.may_counter for draft in buyer.drafts] == [True, True, True, False]


@pytest.mark.parametrize("slip", [False, None, "ask"])
def test_an_approval_that_is_no_function_is_refused(slip):
    with pytest.raises(comity.BadInput, match=r"approvals\.buyer: must be a function"):
        negotiate(buyer=slip)


class Recorder(list):
    """A function that is false until it has been called."""

    def __call__(self, draft):
        self.append(draft)
        return False


def test_a_function_that_is_false_is_asked_too():
    assert negotiate(buyer=Recorder()).reason == "rejected"


@pytest.mark.parametrize("answer", [None, 1, "yes", Counter({"positions": {}})])
def test_nothing_but_true_accepts(answer):
    with pytest.raises(comity.StrategyError, match="approval function of 'buyer', for draft 1"):
        negotiate(buyer=lambda _: answer)


async def test_async_functions_answer_side_by_side_on_the_callers_loop():
    both = asyncio.Barrier(2)

    async def approve(_):
        await both.wait()
        return True

    approvals = dict.fromkeys(DEAL["parties"], approve)
    assert await comity.negotiate_async(scenario(), approvals=approvals) == PLAIN


def test_the_certificate_says_how_each_party_consented():
    def consents(**settings):
        story = play(comity.load(scenario(**settings)), approvals={"buyer": Script()})
        assert story.certificate().document["terms"] == PLAIN.terms
        return {party: each.how for party, each in story.certificate().consent.items()}

    assert consents() == {"buyer": "accepted", "vendor": "joined"}
    assert consents(signatures=True) == {"buyer": "signed", "vendor": "signed"}


def test_replay_checks_each_signature(tmp_path):
    for log in "one", "other":
        negotiate({"signatures": True}, tmp_path / log)
    lines, others = ((tmp_path / log).read_text().splitlines() for log in ("one", "other"))
    assert comity.replay(tmp_path / "one").first.outcome == PLAIN

    own, foreign = (json.loads(each[-3])["command"]["signature"] for each in (lines, others))
    (tmp_path / "forged").write_text("\n".join([*lines[:-3], lines[-3].replace(own, foreign), ""]))

    [finding] = comity.replay(tmp_path / "forged").problems
    assert "signature: does not hold" in finding.problem.cause


limits = st.integers(86, 114)
answers = st.lists(st.sampled_from([True, True, HOLD, False]) | limits | limits, max_size=4)


@settings(max_examples=120)
@given(buyer=answers, vendor=st.none() | answers, reopen=st.sampled_from([None, [], ["price"]]))
def test_any_answers_leave_a_log_that_verifies_and_is_decided_again_alike(
    tmp_path_factory, buyer, vendor, reopen
):
    def script(given, prefer, side, months):
        return Script(
            *(
                Counter(playbook({"prefer": prefer, side: each}, months), reopen)
                if type(each) is int
                else each
                for each in given
            )
        )

    approvals = {"buyer": script(buyer, 84, "max", 12)}
    if vendor is not None:
        approvals["vendor"] = script(vendor, 116, "min", 36)
    log = tmp_path_factory.mktemp("approval") / "log"

    outcome = negotiate(None, log, **approvals)

    replayed = comity.replay(log, settings={"join_timeout": 7}).first
    assert (replayed.outcome, replayed.outcome.history) == (outcome, outcome.history)
    assert replayed.what_if.outcome == outcome
    if outcome.terms:
        assert all(each.drafts[-1].terms == outcome.terms for each in approvals.values())
        assert vendor is not None or outcome.satisfaction["vendor"] >= PLAIN.satisfaction["vendor"]
