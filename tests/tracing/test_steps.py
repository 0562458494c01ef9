"""The services' spans, in memory."""

from contextlib import closing

import pytest
from opentelemetry.trace import StatusCode

from comity.processor.stage import Interrupted
from comity.resolver.pool import Pool
from comity.runtime import tracing
from comity.testing.owner import Faults
from tests.coordinator.test_drafts import answer, drafted
from tests.coordinator.test_tenders import Tendering
from tests.rig.parties import with_settings
from tests.simulation.mediator import Mediator
from tests.simulation.world import World

TRACE_ID, OPENERS_SPAN = "a" * 32, "b" * 16
TRACE = f"00-{TRACE_ID}-{OPENERS_SPAN}-01"


def names(spans):
    return [span.name for span in spans()]


def events(span):
    return [(event.name, dict(event.attributes)) for event in span.events]


def test_with_no_traceparent_the_opening_begins_a_trace_that_outlasts_drafts_and_restarts(spans):
    mediator = drafted()
    answer(mediator, "accept", "buyer")
    mediator.restart()
    answer(mediator, "accept", "vendor")

    opening, *rest = spans()
    assert names(spans) == [
        *("coordinator open", "coordinator join", "coordinator join", "resolver handback"),
        *("coordinator draft", "coordinator accept", "coordinator accept", "resolver resolve"),
    ]
    assert opening.parent is None
    assert {(each.parent.trace_id, each.parent.span_id) for each in rest} == {
        (opening.context.trace_id, opening.context.span_id)
    }
    assert dict(rest[0].attributes) == {"comity.negotiation": "n", "comity.party": "buyer"}
    assert events(rest[-1])[0][1]["comity.outcome"] == "agreed"


def test_the_openers_trace_goes_on_and_a_party_in_another_is_only_linked(spans):
    mediator = Mediator()
    mediator.open(traceparent=TRACE)
    mediator.send(mediator.join("buyer"), f"00-{'c' * 32}-{'d' * 16}-00")

    opening, join = spans()
    assert f"{opening.parent.span_id:x}" == OPENERS_SPAN
    assert (f"{join.context.trace_id:x}", join.parent.span_id) == (
        TRACE_ID,
        opening.context.span_id,
    )
    assert [f"{link.context.span_id:x}" for link in join.links] == ["d" * 16]


def test_an_opening_that_is_not_sampled_has_no_span_anywhere(spans):
    mediator = Mediator()
    assert mediator.negotiate(traceparent=TRACE[:-1] + "0")["status"] == "agreed"

    assert spans() == ()


def test_a_step_whose_transaction_is_aborted_shows_once(spans, monkeypatch):
    mediator, aborts = Mediator(), [Interrupted("aborted")]

    def abort_once(_):
        if aborts and mediator.coordinators[0].stage.open_count:
            raise aborts.pop()

    monkeypatch.setattr(Faults, "before_commit", abort_once)
    mediator.open()

    assert aborts == []
    [opening] = spans()
    assert f"{opening.context.span_id:016x}" in mediator.bus.history[-2].header("traceparent")


def test_a_deadline_is_in_the_trace_of_its_own_negotiation(spans):
    mediator = Mediator()
    mediator.open("quick", with_settings(join_timeout=1))
    mediator.open("slow")
    mediator.bus.now += 1500
    mediator.send(mediator.join("buyer", "slow"), TRACE)

    quick, slow, deadline, join, _ = spans()
    assert (deadline.name, deadline.parent.span_id) == (
        "coordinator deadline",
        quick.context.span_id,
    )
    assert (deadline.links, join.parent.span_id) == ((), slow.context.span_id)


def test_a_refusal_shows_its_code_and_not_its_cause(spans):
    mediator = Mediator()
    mediator.open()
    refusal = mediator.send(mediator.join("buyer", playbooks={"buyer": {"positions": {"x7y": 1}}}))

    span = spans()[-1]
    assert "x7y" in refusal["cause"]
    assert (span.name, span.attributes["error.type"]) == ("coordinator refusal", "invalid")
    assert span.status.status_code == StatusCode.ERROR
    assert "x7y" not in span.to_json()


def test_all_of_a_tenders_parties_get_one_traceparent_whatever_their_rivals_send(spans):
    tender = Tendering(approving=["acme"])
    mediator = tender.mediator
    [seat] = mediator.events("invitation", agent="bolt")
    ticket = {name: seat[name] for name in ("negotiation", "party", "ticket")}
    mediator.send({"type": "withdraw", "agent": "bolt", **ticket}, TRACE)
    tender.send("acme", "accept", draft=1)

    told = [record for record in mediator.bus.history if ".inbox." in record.topic]
    ids = spans()[0].context
    assert len(mediator.events("closing")) == 4
    assert {record.header("traceparent")[3:-3] for record in told} == {
        f"{ids.trace_id:032x}-{ids.span_id:016x}"
    }


def test_a_search_that_fails_shows_the_type_of_its_error_alone(spans):
    with (
        closing(Pool(1, int)) as pool,
        tracing.under(TRACE),
        pytest.raises(ValueError, match="x7y"),
    ):
        pool.submit("a", b"x7y").result(120)

    [span] = spans()
    assert (span.name, span.attributes["error.type"]) == ("resolver search", "ValueError")
    assert f"{span.parent.span_id:x}" == OPENERS_SPAN
    assert "x7y" not in span.to_json()


def test_under_faults_tracing_changes_no_record_and_shows_nothing_sealed(request):
    def written(world):
        """A dead letter's value quotes headers, and with them the traceparent."""
        dead = world.bus.topics.dead_letters
        return [(r.topic, r.key, r.topic == dead or r.value) for r in world.bus.history]

    untraced = [written(World(seed).run()) for seed in range(40)]
    spans = request.getfixturevalue("spans")
    worlds = [World(seed).run() for seed in range(40)]

    assert list(map(written, worlds)) == untraced
    shown = "".join(span.to_json() for span in spans())
    markers = [m for w in worlds for plot in w.plots.values() for m in plot.script.markers.values()]
    assert min(len(markers), names(spans).count("resolver resolve")) > 20
    assert [each for each in markers if each in shown] == []
