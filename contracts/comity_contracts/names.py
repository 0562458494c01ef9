"""Names that end up in record keys and topic names."""

import re
from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints, WithJsonSchema

from comity_contracts.limits import (
    MAX_AGENT_NAME_CHARACTERS,
    MAX_GUEST_NAME_CHARACTERS,
    MAX_METADATA_CHARACTERS,
    MAX_METADATA_ENTRIES,
    MAX_NEGOTIATION_ID_CHARACTERS,
)
from comity_contracts.problems import BadInput, quoted

_AGENT_NAME = f"[a-z0-9][a-z0-9_-]{{0,{MAX_AGENT_NAME_CHARACTERS - 1}}}"
is_agent_name = re.compile(_AGENT_NAME).fullmatch


def check_agent_name(name: str) -> str:
    if not is_agent_name(name):
        raise ValueError(
            f"is not an agent's name: use up to {MAX_AGENT_NAME_CHARACTERS} of a-z, 0-9, _ and -, "
            "starting with a letter or digit"
        )
    return name


GUEST = "guest:"
"""Before any text, it names somebody who has no agent and no inbox, and plays through a link."""
LINK_SECRET_HEADER = "Comity-Link-Secret"
"""It is no part of the token, or an issuer could hand out a link with a secret of its choosing."""


def is_guest(name: str) -> bool:
    return name.startswith(GUEST)


def is_player_name(name: str) -> bool:
    if not is_guest(name):
        return bool(is_agent_name(name))
    return 0 < len(name) - len(GUEST) <= MAX_GUEST_NAME_CHARACTERS and name.isprintable()


def check_player_name(name: str) -> str:
    if is_guest(name) and not is_player_name(name):
        cause = f"use 1 to {MAX_GUEST_NAME_CHARACTERS} printable characters after `{GUEST}`"
        raise ValueError(f"is not a guest's name: {cause}")
    return name if is_guest(name) else check_agent_name(name)


def check_negotiation_id(name: str) -> str:
    if not (0 < len(name) <= MAX_NEGOTIATION_ID_CHARACTERS and name.isprintable()):
        raise ValueError(
            f"is not a negotiation's id: use 1 to {MAX_NEGOTIATION_ID_CHARACTERS} printable "
            "characters"
        )
    return name


def require_agent_name(name: str, place: str) -> str:
    return _require(check_agent_name, name, place)


def require_negotiation_id(name: str, place: str = "id") -> str:
    return _require(check_negotiation_id, name, place)


def _require(check: Callable[[str], str], name: str, place: str) -> str:
    try:
        return check(name)
    except ValueError as error:
        raise BadInput.at((place,), f"{quoted(name)} {error}") from None


AgentName = Annotated[
    str,
    AfterValidator(check_agent_name),
    WithJsonSchema({"type": "string", "pattern": f"^{_AGENT_NAME}$"}),
]
PlayerName = Annotated[
    str,
    AfterValidator(check_player_name),
    WithJsonSchema({"type": "string", "pattern": f"^({_AGENT_NAME}|{GUEST}.+)$"}),
]
"""An agent's or a guest's."""
NegotiationId = Annotated[
    str,
    AfterValidator(check_negotiation_id),
    WithJsonSchema({"type": "string", "minLength": 1, "maxLength": MAX_NEGOTIATION_ID_CHARACTERS}),
]

_Note = Annotated[str, StringConstraints(max_length=MAX_METADATA_CHARACTERS)]
Metadata = Annotated[
    dict[_Note, _Note],
    Field(
        max_length=MAX_METADATA_ENTRIES,
        description="The opener's own notes, such as an order number. Every party sees them.",
    ),
]
