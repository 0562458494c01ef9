"""The agent card. Anybody may read it, so it tells nothing of any negotiation."""

from importlib.metadata import version

from a2a import types
from a2a.server.routes import create_agent_card_routes
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from comity.gateway.core.settings import GatewaySettings
from comity.gateway.tools.seat import INSTRUCTIONS, TOOLS

JSON = "application/json"

HOW_TO_CALL = (
    'Send one data part, such as {"tool": "join"}, with a skill\'s id as `tool` and its arguments '
    "beside it. Each seat is a task, whose id is the negotiation's. A message with no task and no "
    "tool is answered with every tool's schema."
)


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    settings: GatewaySettings = scope["app"].state.gateway.settings
    url = settings.public_url or str(Request(scope).base_url)
    # Private, as the address may come from the request's `Host`.
    [route] = create_agent_card_routes(_card(url.rstrip("/")), cache_control="private, max-age=300")
    await route.app(scope, receive, send)


def _card(url: str) -> types.AgentCard:
    bearer = types.HTTPAuthSecurityScheme(scheme="Bearer", description="From `comity token`.")
    return types.AgentCard(
        name="comity",
        description=f"{INSTRUCTIONS} {HOW_TO_CALL}",
        version=version("comity"),
        supported_interfaces=[
            types.AgentInterface(
                url=f"{url}/a2a", protocol_binding="JSONRPC", protocol_version="1.0"
            )
        ],
        capabilities=types.AgentCapabilities(streaming=True, push_notifications=False),
        security_schemes={"token": types.SecurityScheme(http_auth_security_scheme=bearer)},
        security_requirements=[types.SecurityRequirement(schemes={"token": types.StringList()})],
        default_input_modes=[JSON, "text/plain"],
        default_output_modes=[JSON, "text/plain"],
        skills=[
            types.AgentSkill(
                id=name,
                name=name.replace("_", " ").capitalize(),
                description=tool.description,
                tags=["negotiation"],
            )
            for name, tool in TOOLS.items()
        ],
    )
