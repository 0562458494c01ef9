"""What each tool takes. The fields mean what they do in the HTTP API."""

from typing import Annotated

from pydantic import Field

from comity.errors import BadInput
from comity.gateway.core.index import ListedStatus
from comity.gateway.core.shapes import (
    Acceptance,
    Countering,
    Declining,
    DraftAnswer,
    Joining,
    Proposal,
)
from comity_contracts.commands import Reopened
from comity_contracts.history import DraftAnswerKind
from comity_contracts.model import Model, validate
from comity_contracts.names import NegotiationId
from comity_contracts.playbook import Playbook

USUAL_WAIT_S = 30
_LONGEST_WAIT_S = 50  # many clients give up on a call after a minute
_ANSWERS: dict[str, type[DraftAnswer]] = {"accept": Acceptance, "counter": Countering}


class Nothing(Model):
    pass


class Listing(Model):
    status: ListedStatus | None = None
    after: str | None = Field(
        None, pattern="^[0-9]{1,16}-[0-9a-f]{16}$", description="That of the page before."
    )


class Waiting(Model):
    id: NegotiationId | None = Field(None, description="Leave it out to wait for any negotiation.")
    seconds: Annotated[float, Field(ge=0, le=_LONGEST_WAIT_S)] = USUAL_WAIT_S


class Seat(Model):
    id: NegotiationId = Field(description="The negotiation's.")


class SeatJoining(Joining, Seat):
    pass


class SeatProposal(Proposal, Seat):
    pass


class SeatLeaving(Declining, Seat):
    pass


class SeatAnswer(Acceptance, Seat):
    answer: DraftAnswerKind
    playbook: Playbook | None = Field(None, description="For `counter`: the changed playbook.")
    reopen: Reopened = None

    def body(self) -> DraftAnswer:
        """Refuses what does not go with the answer, so that no counter is taken for consent."""
        model = _ANSWERS.get(self.answer, DraftAnswer)
        given = {name: value for name, value in self if value is not None}
        del given["id"], given["answer"]
        if stray := sorted(given.keys() - model.model_fields.keys()):
            raise BadInput.at((stray[0],), f"does not go with the answer `{self.answer}`")
        return validate(model, given)
