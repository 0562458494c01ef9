"""What is particular to MCP, or to A2A."""

import json
import subprocess
import sys
import traceback

import pytest
from a2a import types
from a2a.helpers import get_data_parts, new_text_part
from a2a.utils import errors
from jsonschema import Draft202012Validator
from mcp import MCPError

from comity.errors import BadInput
from comity.gateway.a2a.calls import protocol_errors
from comity.gateway.tools.seat import TOOLS
from tests.gateway.tools.clients import a2a_client, data_of, mcp_client, message, sent
from tests.rig.callers import Caller, fresh, start_gateway
from tests.rig.parties import PLAYBOOKS, in_process

State = types.TaskState


async def test_mcp_lists_each_tool_with_a_schema_and_says_which_only_read(table):
    async with mcp_client(table.buyer) as client:
        tools = (await client.list_tools()).tools
        with pytest.raises(MCPError, match="the nearest is 'join'"):
            await client.call_tool("joins", {})

    for tool in tools:
        Draft202012Validator.check_schema(tool.input_schema)
    moves = [tool.name for tool in tools if not tool.annotations.read_only_hint]
    assert moves == ["join", "offer", "answer_draft", "leave"]


def test_mcp_answers_under_any_host_name_but_not_to_another_sites_page(table):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}

    assert table.buyer.post("/mcp", json=ping, headers={"Host": "deals.example"}).is_success
    refused = table.buyer.post("/mcp", json=ping, headers={"Origin": "https://other.example"})
    assert refused.status_code == 403


def test_the_card_is_public_and_the_same_whatever_is_negotiated(table):
    stranger = Caller(table.gateway)
    card = stranger.get("/.well-known/agent-card.json").json()
    table.open()

    assert table.buyer.get("/.well-known/agent-card.json").json() == card
    assert card["supportedInterfaces"][0]["url"] == f"{table.gateway.url}/a2a"
    assert [skill["id"] for skill in card["skills"]] == [*TOOLS]


async def test_a_seat_is_a_task_on_any_instance_whichever_way_it_was_played(table):
    seller = Caller.new(table.deployment, table.gateway, fresh("seller"))
    agents = table.agents | {"vendor": seller.name}
    agreed, joined, left, invited = (table.open(agents=agents) for _ in range(4))
    seller.join(joined, PLAYBOOKS["vendor"]).raise_for_status()
    table.buyer.join(agreed, PLAYBOOKS["buyer"]).raise_for_status()

    later = start_gateway(table.deployment)

    async with a2a_client(seller.at(later)) as client:

        async def listed(**filters):
            return await client.list_tasks(types.ListTasksRequest(**filters))

        ended = await sent(client, message(agreed, tool="join", playbook=PLAYBOOKS["vendor"]))
        await client.cancel_task(types.CancelTaskRequest(id=left))
        with pytest.raises(errors.TaskNotCancelableError):
            await client.cancel_task(types.CancelTaskRequest(id=agreed))
        with pytest.raises(errors.TaskNotFoundError):
            await client.get_task(types.GetTaskRequest(id=table.open()))
        for id, state in (
            (agreed, State.TASK_STATE_COMPLETED),
            (joined, State.TASK_STATE_WORKING),
            (left, State.TASK_STATE_CANCELED),
            (invited, State.TASK_STATE_INPUT_REQUIRED),
        ):
            assert (await client.get_task(types.GetTaskRequest(id=id))).status.state == state
            for page in await listed(status=state), await listed(context_id=id):
                assert ([task.id for task in page.tasks], page.total_size) == ([id], 1)
        first = await listed(page_size=3)
        rest = await listed(page_token=first.next_page_token, include_artifacts=True)
    later.stop()

    assert (len(first.tasks), first.total_size, rest.next_page_token) == (3, 4, "")
    for task in ended, *rest.tasks:
        [closing] = get_data_parts(task.artifacts[0].parts)
        assert closing["untrusted"]["result"]["terms"] == in_process().terms


async def test_a_moves_stream_ends_at_the_next_turn_and_a_subscription_at_the_closing(table):
    id, subscription = table.open(), types.SubscribeToTaskRequest
    joining = message(id, tool="join", playbook=PLAYBOOKS["vendor"], approval=True)

    async with a2a_client(table.vendor, streaming=True) as client:
        whole, move = client.subscribe(subscription(id=id)), client.send_message(joining)
        assert (await anext(whole)).task.status.state == State.TASK_STATE_INPUT_REQUIRED
        assert (await anext(move)).task.status.state == State.TASK_STATE_WORKING
        table.buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()
        *_, turn = [each.status_update async for each in move]
        table.vendor.answer(id, "accept", 1).raise_for_status()
        *before, closing, end = [each async for each in whole]
        with pytest.raises(errors.UnsupportedOperationError):
            await anext(client.subscribe(subscription(id=id)))

    assert data_of(turn.status.message)["owes"] == "approval"
    assert turn in [each.status_update for each in before]
    assert closing.artifact_update.artifact.name == "closing"
    assert end.status_update.status.state == State.TASK_STATE_COMPLETED


async def test_words_move_nothing_but_json_as_text_does(table):
    def text(words, task=None):
        request = message(task, waits=False)
        request.message.parts[0].CopyFrom(new_text_part(words))
        return request

    deal = {"parties": [*PLAYBOOKS], "clauses": [{"id": "months", "options": [12, 24]}]}
    id, playbook = table.open(deal), {"positions": {"months": 12}}

    async with a2a_client(table.vendor) as client:
        assert data_of(await sent(client, text("Hello")))["tools"].keys() == TOOLS.keys()
        unmoved = await sent(client, text("I join", id))
        joined = await sent(client, text(json.dumps({"tool": "join", "playbook": playbook}), id))
        again = await sent(client, message(id, tool="join", playbook=playbook, waits=False))

    assert unmoved.status.state == State.TASK_STATE_INPUT_REQUIRED
    assert unmoved.status.message.parts[1].text.startswith("Nothing was done")
    assert joined.status.state == again.status.state == State.TASK_STATE_WORKING
    as_text = table.vendor.post("/a2a", content="{}", headers={"Content-Type": "text/plain"})
    assert as_text.json()["error"]["code"] == -32005


def test_what_the_sdk_traces_of_a_refusal_quotes_no_playbook():
    refusal = BadInput.at(("playbook",), "is off the grid", "84.3 is off the grid")

    with pytest.raises(errors.InvalidParamsError) as raised, protocol_errors():
        raise refusal

    assert "84.3" in raised.value.data["untrusted_cause"]
    assert "84.3" not in "".join(traceback.format_exception(raised.value))


def test_a_gateway_starts_without_loading_either_sdk():
    program = "import sys; sys.modules.update(mcp=None, a2a=None); import comity.gateway.server"

    subprocess.run([sys.executable, "-c", program], check=True)
