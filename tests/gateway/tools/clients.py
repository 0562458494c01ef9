"""The official MCP and A2A clients, each behind one function that calls a tool."""

import json
from contextlib import asynccontextmanager
from uuid import uuid4

import httpx
import httpx2
import mcp
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_data_parts, new_data_part
from a2a.utils.errors import A2AError
from mcp.client.streamable_http import streamable_http_client


def _http(library, caller):
    headers = {"Authorization": f"Bearer {caller.token}"}
    return library.AsyncClient(headers=headers, timeout=60, trust_env=False, verify=False)


@asynccontextmanager
async def mcp_client(caller, mode="auto"):
    async with _http(httpx2, caller) as http:
        transport = streamable_http_client(str(caller.base_url.join("/mcp")), http_client=http)
        async with mcp.Client(transport, mode=mode) as client:
            yield client


@asynccontextmanager
async def a2a_client(caller, streaming=False):
    async with _http(httpx, caller) as http:
        config = ClientConfig(httpx_client=http, streaming=streaming)
        yield await create_client(str(caller.base_url), config)


def message(task=None, *, waits=True, **data):
    parts = [new_data_part(data)]
    return types.SendMessageRequest(
        message=types.Message(message_id=str(uuid4()), role="ROLE_USER", task_id=task, parts=parts),
        configuration=types.SendMessageConfiguration(return_immediately=not waits),
    )


async def sent(client, request):
    [response] = [each async for each in client.send_message(request)]
    return response.task if response.HasField("task") else response.message


def data_of(answer):
    parts = answer.status.message.parts if isinstance(answer, types.Task) else answer.parts
    return get_data_parts(parts)[0]


@asynccontextmanager
async def over_mcp(caller, mode="auto"):
    async with mcp_client(caller, mode) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert json.loads(result.content[0].text) == result.structured_content
            assert result.is_error == ("error" in result.structured_content)
            return result.structured_content

        yield call


@asynccontextmanager
async def over_a2a(caller):
    async with a2a_client(caller) as client:

        async def call(tool, **arguments):
            try:
                return data_of(await sent(client, message(tool=tool, waits=False, **arguments)))
            except A2AError as error:
                words, data = error.message, error.data
            assert data["untrusted_cause"] not in words
            return {"error": data["code"], "untrusted": {"cause": data["untrusted_cause"]}}

        yield call
