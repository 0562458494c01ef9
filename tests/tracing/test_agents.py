"""An agent and a client in a program that has a provider of its own, on the bus in memory."""

import pytest

import comity
from tests.rig.parties import PLAYBOOKS
from tests.transports.tables import MemoryTable, laid


def faults(spans):
    return [(s.name, s.attributes["error.type"]) for s in spans() if not s.status.is_ok]


async def test_a_function_that_fails_shows_the_type_of_its_error_alone(spans):
    errors = [KeyError("x7y")]

    def playbook(invitation):
        if errors:
            raise errors.pop()
        return PLAYBOOKS["buyer"]

    async with (
        laid(MemoryTable()) as table,
        table.agent("buyer", playbook=playbook),
        table.agent("vendor"),
    ):
        assert (await table.negotiate()).status == "agreed"

    assert faults(spans) == [("agent playbook", "KeyError")]
    assert "x7y" not in "".join(span.to_json() for span in spans())
    assert len({span.context.trace_id for span in spans()}) == 1


async def test_a_withdrawal_is_no_fault_and_a_refused_call_is_one(spans):
    def withdraw(query):
        raise comity.Withdraw

    async with (
        laid(MemoryTable()) as table,
        table.agent("buyer", strategy=withdraw),
        table.agent("vendor"),
    ):
        assert (await table.negotiate()).reason == "withdrawn"
        with pytest.raises(comity.Refused):
            await table.client.cancel("no-such-order")

    assert "agent strategy" in [span.name for span in spans()]
    assert faults(spans) == [("coordinator receipt", "unknown"), ("client cancel", "unknown")]


async def test_a_traceparent_that_is_given_comes_before_the_current_span(spans, provider):
    async with laid(MemoryTable()) as table:
        with provider.get_tracer("program").start_as_current_span("order") as order:
            await table.open()
            await table.open(traceparent=f"00-{'a' * 32}-{'b' * 16}-01")

    parents = [span.parent.span_id for span in spans() if span.name == "client open"]
    assert parents == [order.context.span_id, int("b" * 16, 16)]
