"""Negotiating under an older version of the rules, as a negotiation that was opened then does."""

from unittest.mock import patch

import comity
from comity.embedded import play
from comity_engine.rules.versions import RULES


def story_under_version_1(scenario, *arguments):
    with patch.dict(RULES, {1: RULES[1]}, clear=True):
        return play(comity.load(scenario), *arguments)


def outcome_under_version_1(scenario):
    return story_under_version_1(scenario).outcome
