"""How each party came to be bound, in sentences that claim no more than the record shows."""

from comity.report.sentences import short_name
from comity_engine import Sight

KINDS = {"signed": "signed", "accepted": "accepted, unsigned", "joined": "bound by joining"}
ONLY_SIGNATURES = (
    "Only a signature shows that a party consented, and only if you know the key to be that "
    "party's. The rest is the mediator's word."
)


def consent_sentences(sight: Sight) -> list[str]:
    """One for each party. Empty unless there is a deal that somebody could have consented to."""
    sentences, draft = [], f"draft {sight.agreed_draft}"
    for party, consent in sight.consents.items():
        who, was = ("You", "were") if party == sight.reader else (short_name(party), "was")
        if consent.key:
            how = f"signed {draft}. The signature holds under the key {consent.key}"
        elif consent.how == "joined":
            how = f"{was} bound by joining, and {was} not asked to approve the terms"
        elif consent.credential == "ticket":
            how = f"accepted {draft} with an agent's ticket, and did not sign"
        elif consent.credential and consent.credential.startswith("link:"):
            link = consent.credential.removeprefix("link:")
            how = f"accepted {draft} through the link {link}, and did not sign"
        elif consent.credential:
            how = f"accepted {draft} with the credential {consent.credential}, and did not sign"
        else:
            how = f"accepted {draft}, and did not sign"
        sentences.append(f"{who} {how}.")
    return sentences
