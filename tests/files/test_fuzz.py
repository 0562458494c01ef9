"""Whatever a file holds, it is negotiated or refused with a place and a cause.

COMITY_TEST_FUZZ sets the number of examples, for a longer run.
"""

import copy
import json
import os
import re
from decimal import Decimal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import comity
from comity.embedded import play
from comity.files.load import read_scenarios
from comity.files.yaml_reader import read_yaml
from comity.report.terminal import explanation
from comity_engine import Reader
from tests.files.samples import SCENARIO, saved
from tests.rig.scenarios import POLICIES, scenarios

fuzz = settings(max_examples=int(os.environ.get("COMITY_TEST_FUZZ", 200)))

DATA = read_yaml(SCENARIO, "").data
PIECES = [
    *"{}[],:#&*!|>'\"%@`?-~\t\n\r\0\x1b\x85\xa0\u2028\ufeff\\0 ",
    *[
        "&a ",
        "*a",
        "<<: ",
        "<<: *a",
        "---\n",
        "!!str ",
        "!%ff ",
        "? ",
        ",5",
        " #1",
        "null",
        "\\ud800",
    ],
    *["1e999999", "true", "\n  ", "- ", ": "],
]
WORDS = ["id", "options", "min", "max", "bias", "prefer", "scores", "positions", "ordered", "law"]
WORDS += ["buyer", "BUYER", "Spain", "price", "acceptable", "priority", "settings", "", " ", "0"]
values = st.recursive(
    st.sampled_from([*WORDS, None, True, False, 0, -1, 90, 0.5, 1e300, 10**50, "\x1b[2J", "\ud800"])
    | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3)
    ),
    max_leaves=5,
)
python_values = values | st.sampled_from(
    [
        b"\xff",
        Decimal("sNaN"),
        float("inf"),
        {1: 2},
        {None: 1},
        (),
        {"a"},
        1j,
        range(10**12),
        object,
    ]
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def assert_explained(error, place):
    assert error.problems
    for line in str(error).split("\n"):
        assert line.isprintable()
        assert re.search(place, line), line
        assert not re.search(r"Input should|Error|\{\w+\}$", line), line


def negotiate_or_refuse(source, place=r"s\.\w+(:\d+)?: ."):
    try:
        scenario = comity.load(source)
    except comity.BadInput as error:
        assert_explained(error, place)
    else:
        story = play(scenario)
        story.outcome.model_dump_json()
        assert list(explanation(Reader().sight(story)))


def spoiled(text):
    def apply(edits):
        result = text
        for at, cut, piece in edits:
            result = result[:at] + piece + result[at + cut :]
        return result

    edit = st.tuples(st.integers(0, len(text)), st.integers(0, 4), st.sampled_from(PIECES))
    return st.lists(edit, min_size=1, max_size=4).map(apply)


@st.composite
def reshaped(draw, values):
    data = copy.deepcopy(DATA)
    places, parts = [], [data]
    for part in parts:
        for key in range(len(part)) if isinstance(part, list) else part:
            places.append((part, key))
            if isinstance(part[key], list | dict):
                parts.append(part[key])
    for part, key in draw(st.lists(st.sampled_from(places), min_size=1, max_size=3)):
        if isinstance(part, dict) and draw(st.booleans()):
            part[draw(st.sampled_from(WORDS))] = part.pop(key, None)
        else:
            part[key] = draw(values)
    return data


@fuzz
@given(st.binary(max_size=40) | spoiled(SCENARIO))
def test_spoiled_yaml_is_negotiated_or_explained(folder, content):
    negotiate_or_refuse(saved(folder, content))


@fuzz
@given(spoiled(json.dumps(DATA, indent=1)) | reshaped(values).map(json.dumps))
def test_spoiled_json_is_negotiated_or_explained(folder, text):
    negotiate_or_refuse(saved(folder, text, "s.json"))


@fuzz
@given(reshaped(python_values))
def test_a_spoiled_mapping_is_negotiated_or_explained(data):
    negotiate_or_refuse(data, place=r"\S")


@fuzz
@given(st.binary(max_size=20) | spoiled(json.dumps(DATA)).map(str.encode))
def test_a_spoiled_line_costs_a_batch_no_other_line(folder, line):
    good = json.dumps(DATA).encode()
    read = [
        each for _, each in read_scenarios(saved(folder, b"\n".join([good, line, good]), "s.jsonl"))
    ]
    assert read[0] == read[-1] == comity.load(DATA)
    for each in read:
        if isinstance(each, comity.BadInput):
            assert_explained(each, r"s\.jsonl:\d+: .")


@fuzz
@given(scenarios(policies=POLICIES, walk_away=True), st.sampled_from([True, False, None]))
def test_a_valid_scenario_reads_back_from_yaml_in_any_style_and_is_explained(folder, data, flow):
    text = yaml.dump(data, Dumper=yaml.CSafeDumper, default_flow_style=flow, allow_unicode=True)
    scenario = comity.load(saved(folder, text))
    assert scenario == comity.load(data)
    assert list(explanation(Reader().sight(play(scenario))))
