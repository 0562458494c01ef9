"""Scenarios with the results that the rules give."""

import json
from pathlib import Path

VECTORS = [
    json.loads(line) for line in Path(__file__).with_name("vectors.jsonl").read_text().splitlines()
]


def stated_part(outcome, expected):
    """The fields of an outcome that a vector speaks of."""
    dumped = outcome.model_dump(mode="json")
    return {field: dumped[field] for field in expected}
