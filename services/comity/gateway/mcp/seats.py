"""The tools of a seat, at `/mcp`. No state is kept, so any instance answers any call."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.shapes import Detail
from comity.gateway.tools.results import Result, error_result, negotiation_result
from comity.gateway.tools.seat import INSTRUCTIONS, TOOLS
from comity_contracts.problems import nearest_name


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    """For a request whose `state.session` is its caller's."""
    settings: GatewaySettings = scope["app"].state.gateway.settings
    manager = StreamableHTTPSessionManager(
        _server,
        json_response=True,
        stateless=True,
        security_settings=_allowed_origins(settings),
        max_request_body_size=settings.gateway_max_body_bytes,
        json_cancel_on_disconnect=True,
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _allowed_origins(settings: GatewaySettings) -> TransportSecuritySettings:
    """Any `Host` will do, as for the rest of the gateway: a page that fakes one has no token."""
    own = urlsplit(settings.links_url)
    origins = [f"{own.scheme}://{own.netloc}", "http://localhost:*", "http://127.0.0.1:*"]
    return TransportSecuritySettings(validate_host=False, allowed_origins=origins)


@cache
def _described() -> dict[str, types.Tool]:
    return {
        name: types.Tool(
            name=name,
            description=tool.description,
            input_schema=tool.arguments.model_json_schema(),
            annotations=types.ToolAnnotations(
                read_only_hint=not tool.is_move, destructive_hint=tool.is_move, idempotent_hint=True
            ),
        )
        for name, tool in TOOLS.items()
    }


async def _list_tools(
    context: ServerRequestContext[Any], page: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    return types.ListToolsResult(tools=list(_described().values()))


async def _call_tool(
    context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> types.CallToolResult:
    if call.name not in TOOLS:
        hint = nearest_name(call.name, TOOLS)
        raise MCPError(types.INVALID_PARAMS, f"there is no such tool; {hint}")
    assert context.request is not None
    try:
        result = await TOOLS[call.name].call(context.request.state.session, call.arguments or {})
        return _sent(negotiation_result(result) if isinstance(result, Detail) else result)
    except Exception as error:
        return _sent(error_result(error))


def _sent(result: Result) -> types.CallToolResult:
    text = types.TextContent(text=json.dumps(result, ensure_ascii=False, separators=(",", ":")))
    return types.CallToolResult(
        content=[text], structured_content=result, is_error="error" in result
    )


_server: Server[Any] = Server(
    "comity",
    version=version("comity"),
    instructions=INSTRUCTIONS,
    on_list_tools=_list_tools,
    on_call_tool=_call_tool,
)
