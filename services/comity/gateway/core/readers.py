"""The names that the index keeps each caller's rows under."""

from comity_contracts.names import is_guest

OPERATOR = ""
"""No agent has this name."""

_APART = "\n"


def reader_of(player: str | None, opening: str | None) -> str:
    """Any opener can use any guest's name, so a guest is another reader in each negotiation."""
    if player is None:
        return OPERATOR
    return f"{player}{_APART}{opening}" if is_guest(player) else player


def player_of(reader: str) -> str:
    return reader.partition(_APART)[0]
