"""Scenarios with the results that the rules give."""

import json
from pathlib import Path


def _read(name):
    return [json.loads(line) for line in (Path(__file__).parent / name).read_text().splitlines()]


VECTORS = _read("vectors.jsonl")
SEARCH_VECTORS = _read("vectors-search.jsonl")
"""Where optima are equal, the terms are one of `any_of`."""
TENDER_VECTORS = _read("vectors-tender.jsonl")
VECTORS_OF_VERSION_1 = _read("fixtures/vectors-v1.jsonl")


def stated_part(outcome, expected):
    """The fields of an outcome that a vector speaks of."""
    dumped = outcome.model_dump(mode="json")
    return {field: dumped.get(field) for field in expected}
