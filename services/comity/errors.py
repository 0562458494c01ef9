"""What comity raises. Each message names the place and the cause."""

from comity_contracts.problems import BadInput, ComityError

__all__ = ["BadInput", "BusError", "ComityError", "Refused", "StrategyError"]


class BusError(ComityError):
    """Kafka cannot be reached, started or used as it is set up."""


class Refused(ComityError):
    """An opening or a request was refused. `code` says why in one word, such as `conflict`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


class StrategyError(ComityError):
    """A strategy raised, or gave an answer that the rules do not allow."""
