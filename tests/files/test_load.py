import json
import warnings
from collections import ChainMap
from decimal import Decimal
from types import MappingProxyType

import pytest
from pydantic import ValidationError

import comity
from comity.files.load import read_scenarios
from comity.files.yaml_reader import read_yaml
from tests.audit.logs import journal
from tests.files.samples import SCENARIO, changed, errors, saved

LINE = json.dumps(read_yaml(SCENARIO, "").data, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(tmp_path, encoding, line_end):
    clean = comity.load(saved(tmp_path, SCENARIO))
    assert comity.load(saved(tmp_path, SCENARIO.replace("\n", line_end).encode(encoding))) == clean
    batch = saved(tmp_path, line_end.join([LINE, " ", LINE]).encode(encoding), "b.jsonl")
    assert list(read_scenarios(batch)) == [(1, clean), (3, clean)]


def test_a_legacy_encoding_is_refused_at_its_first_accent(tmp_path):
    assert errors(saved(tmp_path, SCENARIO.encode("cp1252"))) == [
        "s.yaml:9: is not UTF-8 text; save the file as UTF-8"
    ]


def test_a_missing_or_empty_file_is_named(tmp_path):
    assert errors(tmp_path / "x.yaml") == ["x.yaml: cannot be read: No such file or directory"]
    assert errors(saved(tmp_path, "# nothing\n")) == ["s.yaml:1: is empty"]


def test_faults_of_shape_and_of_reference_are_shown_together_in_the_file_order(tmp_path):
    text = changed(
        *("buyer: 0.3", "buyr: 0.3, vendor: 2"),
        *("84.5, firmness: 4", "84.3, firmnes: 4"),
        *("law: Spain", "law: Spian\nsettings: {policy: best}"),
    )
    assert [error.split(": ", 2)[::2] for error in errors(saved(tmp_path, text))] == [
        ["s.yaml:9", "'2' must be at most 1"],
        ["s.yaml:9", "is not a known party; the nearest is 'buyer'"],
        ["s.yaml:14", "is not a known field; the nearest is 'firmness'"],
        ["s.yaml:14", "84.3 is not on the clause's grid; the nearest values are 84 and 84.5"],
        ["s.yaml:19", "'Spian' is not a known option; the nearest is 'Spain'"],
        ["s.yaml:20", "'best' must be 'stake', 'pareto' or 'maxmin'"],
    ]


@pytest.mark.parametrize("step", ["half", "0.7"])
def test_a_faulty_clause_hides_no_other_fault_and_brings_no_false_ones(tmp_path, step):
    text = changed("step: 0.5", f"step: {step}", "law: Spain", "law: Spian")
    first, second = errors(saved(tmp_path, text))
    assert "clauses.0." in first
    assert "'Spian' is not a known option" in second


def test_a_thousand_misnamed_clauses_each_get_their_own_nearest_name():
    names = [f"the limitation of liability, number {n}" for n in range(1000)]
    positions = {name.replace("liability", "liabilty"): 1 for name in names}
    lines = errors(
        {
            "parties": ["a", "b"],
            "clauses": [{"id": name, "min": 0, "max": 1} for name in names],
            "playbooks": {party: {"positions": positions} for party in "ab"},
        }
    )
    assert [line.partition("the nearest is ")[2] for line in lines[:200]] == [
        f"'{name}'" for name in names[:200]
    ]
    assert lines[200:] == ["checking stopped after 200 problems"]


def test_python_values_give_what_the_file_gives(tmp_path):
    frozen = MappingProxyType
    scenario = ChainMap(
        {
            "parties": ("buyer", "vendor"),
            "clauses": (
                frozen({"id": "price", "min": 80, "max": Decimal("1.2E+2"), "step": 0.5}),
                {
                    "id": "law",
                    "options": (frozen({"id": "Zürich", "bias": {"buyer": 0.3}}), "Spain"),
                },
            ),
            "playbooks": frozen(
                {
                    "buyer": {
                        "positions": frozen(
                            {
                                "price": frozen({"prefer": 84.5, "firmness": 4.0}),
                                "law": {"prefer": "Zürich", "acceptable": {"Spain", "Zürich"}},
                            }
                        )
                    },
                    "vendor": {"positions": {"price": {"prefer": 116, "min": 90}, "law": "Spain"}},
                }
            ),
        }
    )
    assert comity.negotiate(scenario) == comity.negotiate(saved(tmp_path, SCENARIO))


def test_options_in_a_set_are_refused_as_their_order_would_be_chance():
    deal = {"parties": ["a", "b"], "clauses": [{"id": "c", "options": {"x", "y"}}]}
    assert errors(deal, comity.load_deal) == [
        "clauses.0.options: must be a list, as a set has no order"
    ]


def test_a_file_of_another_kind_is_called_what_it_is(tmp_path):
    assert errors(saved(tmp_path, "positions: {a: 1}")) == [
        "s.yaml:1: is a playbook, not a scenario"
    ]
    assert errors(saved(tmp_path, SCENARIO), comity.load_playbook) == [
        "s.yaml:1: is a scenario, not a playbook"
    ]


def test_the_deal_of_a_scenario_holds_no_playbook(tmp_path):
    deal = comity.load_deal(saved(tmp_path, SCENARIO))
    assert type(deal) is comity.Deal
    assert deal == comity.load_deal(saved(tmp_path, SCENARIO.partition("playbooks")[0]))


def test_each_line_of_a_batch_stands_or_falls_alone(tmp_path):
    good = LINE.encode()
    lines = [good, b"{", b" " * 2**23 + good, LINE.encode("cp1252"), b"\xef\xbb\xbf" + good, b"[]"]
    read = dict(read_scenarios(saved(tmp_path, b"\n".join([*lines, good]), "b.jsonl")))
    assert [line for line, each in read.items() if isinstance(each, comity.Scenario)] == [1, 5, 7]
    for line, cause in {2: "not valid JSON", 3: "8 MiB", 4: "not UTF-8", 6: "mapping"}.items():
        assert f"b.jsonl:{line}: " in str(read[line])
        assert cause in str(read[line])


def haggle(**limits):
    return {
        "parties": ["buyer", "vendor"],
        "clauses": [{"id": "size", "options": ["s", "m", "l"]}],
        "playbooks": {
            "buyer": {"walk_away": "0.5", "positions": {"size": {"prefer": "s", **limits}}},
            "vendor": {"positions": {"size": "l"}},
        },
    }


def test_a_loaded_scenario_is_checked_once():
    scenario = comity.load(haggle())
    assert comity.load(scenario) is scenario


@pytest.mark.parametrize(
    "change",
    [
        lambda books: books["buyer"].positions["size"].acceptable.remove("m"),
        lambda books: books["buyer"].positions.update(size={"prefer": "s", "max": "s"}),
        lambda books: books.update(buyer=comity.load(haggle(max="s")).playbooks["buyer"]),
    ],
)
def test_a_red_line_that_is_added_after_loading_holds(change):
    scenario = comity.load(haggle(acceptable=["s", "m"]))
    assert comity.negotiate(scenario).terms == {"size": "m"}
    change(scenario.playbooks)
    assert comity.negotiate(scenario).terms == {"size": "s"}


def test_a_copy_with_other_values_is_checked_like_a_file():
    scenario = comity.load(haggle())
    assert comity.negotiate(scenario.model_copy(update={"settings": {"max_rounds": 0}})).rounds == 0
    with pytest.raises(comity.BadInput, match=r"settings\.policy"):
        comity.negotiate(scenario.model_copy(update={"settings": {"policy": "best"}}))


def test_dumping_a_scenario_warns_of_none_of_its_sealed_numbers():
    scenario = comity.load(haggle())
    with warnings.catch_warnings(action="error"):
        dumped = scenario.model_dump()
    assert dumped["playbooks"]["buyer"]["walk_away"] == Decimal("0.5")
    assert comity.load(dumped) == scenario


MANY = [str(number) for number in range(300)]
BAD_BOOK = {"positions": {name: {"scores": dict.fromkeys(MANY, "")} for name in MANY}}


@pytest.mark.parametrize(
    "junk",
    [
        {"clauses": [{"id": name, "options": [{}] * 300} for name in MANY]},
        {"clauses": [{"id": name, "options": [[]] * 300} for name in MANY]},
        {"clauses": [{"id": "size", "options": [dict.fromkeys(MANY)] * 300}]},
        {"playbooks": {"buyer": BAD_BOOK}},
    ],
)
def test_ninety_thousand_faults_are_not_all_gathered(junk):
    with pytest.raises(ValidationError) as first:
        comity.Scenario.model_validate(haggle() | junk)
    assert first.value.error_count() < 1000
    with pytest.raises(comity.BadInput, match="checking stopped after 200 problems"):
        comity.load(haggle() | junk)


def test_a_file_of_endless_empty_documents_is_refused_early(tmp_path):
    [error] = errors(saved(tmp_path, "---\n" * 100_000))
    assert error.startswith("s.yaml:1001: ")


def test_a_log_is_told_from_a_batch(tmp_path):
    [(_, error)] = read_scenarios(saved(tmp_path, journal()[0], "b.jsonl"))
    assert str(error).endswith("b.jsonl:1: is an entry of a log, which `comity replay` reads")
