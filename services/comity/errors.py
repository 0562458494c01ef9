"""What comity raises. Each message names the place and the cause."""

from comity_contracts.problems import BadInput, ComityError

__all__ = ["BadInput", "BusError", "ComityError", "Refused", "StrategyError"]


class BusError(ComityError):
    """Kafka cannot be reached, started or used as it is set up."""


class Refused(ComityError):
    """The coordinator refused an opening."""


class StrategyError(ComityError):
    """A strategy raised, or gave an answer that the rules do not allow."""
