from typing import get_args

import pytest

from comity.report.sentences import no_deal_in_brief, no_deal_reason
from comity_contracts.outcome import Reason, Result


def ended(reason, **fields):
    fields = {"rounds": 0, "by": ["vendor"]} | fields
    return Result(negotiation="n", status="no_deal", reason=reason, **fields)


@pytest.mark.parametrize("reason", get_args(Reason))
def test_every_reason_for_no_deal_has_its_words(reason):
    assert no_deal_in_brief(reason)
    assert "does not know" not in no_deal_reason(ended(reason))


def test_a_rejection_names_who_rejected():
    assert no_deal_reason(ended("rejected")) == "vendor rejected the draft."
    assert no_deal_reason(ended("rejected"), "vendor") == "You rejected the draft."


@pytest.mark.parametrize(
    ("rounds", "all_joined", "owed"),
    [
        (0, False, "join"),
        (0, True, "answer the draft"),
        (2, None, "answer the draft"),
        (0, None, "join, or answer a draft,"),
    ],
)
def test_a_timeout_says_no_more_of_what_was_missed_than_is_known(rounds, all_joined, owed):
    sentence = no_deal_reason(ended("timeout", rounds=rounds), all_joined=all_joined)
    assert sentence == f"vendor did not {owed} in time."


def test_a_declines_reason_is_quoted_as_text():
    sentence = no_deal_reason(ended("declined", decline_reason="{by} \x1b[2J used"))
    assert sentence.startswith('vendor declined. The reason given was "{by} ')
    assert "\x1b" not in sentence
