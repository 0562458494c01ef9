import pytest

import comity
from comity.files.yaml_reader import read_yaml
from tests.files.samples import SCENARIO, changed, errors, saved


def data(text):
    document = read_yaml(text, "s.yaml")
    assert not document.slips
    return document.data


@pytest.mark.parametrize(
    "id", ["30", "no", "1.10", "2027-01-01", "true", "010", "null", "~", "1:30"]
)
def test_an_id_is_kept_as_typed(tmp_path, id):
    text = changed("Spain", id, f"law: {id}", f"law: {{prefer: {id}, min: {id}}}")
    assert comity.negotiate(saved(tmp_path, text)).terms["law"] == id


def test_a_playbook_may_name_an_option_of_its_deal_that_is_spelled_null(tmp_path):
    deal = comity.load_deal(
        {"parties": ["a", "b"], "clauses": [{"id": "c", "options": ["x", "null"]}]}
    )
    path = saved(tmp_path, "positions: {c: {prefer: null, min: null}}")
    assert comity.load_playbook(path, deal).positions["c"].min == "null"


def test_an_empty_or_null_field_is_not_given(tmp_path):
    text = changed("min: 90}", "min: null, max: ~, firmness: }") + "settings:\ntitle:\n"
    assert comity.load(saved(tmp_path, text)) == comity.load(
        saved(tmp_path, changed(", min: 90", ""))
    )


def test_a_mapping_own_keys_come_before_merged_ones_and_earlier_merges_before_later():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: &k key\n*k : 4"
    assert data(text)["c"] == {"x": "3", "y": "1", "z": "2"}
    assert data(text)["key"] == "4"


def test_empty_documents_around_the_one_that_counts_are_passed_over():
    assert data("%YAML 1.2\n---\n# nothing\n---\na: 1\n...\n---\n") == {"a": "1"}


def test_a_decimal_comma_in_braces_stays_in_its_number():
    assert data("a: {prefer: 84,5, bias: {x: -0,3,y: 0,3}}")["a"] == {
        "prefer": "84,5",
        "bias": {"x": "-0,3", "y": "0,3"},
    }
    assert data("a: {1: 20,2: 30}\nb: [1,2,3]") == {
        "a": {"1": "20", "2": "30"},
        "b": ["1", "2", "3"],
    }


def test_comments_are_comments():
    text = "title: A # note\nmax: 110 #2 at most\nid: x #note\ntext: 'Tier #2' #note\nunit: C#"
    assert data(text) == {"title": "A", "max": "110", "id": "x", "text": "Tier #2", "unit": "C#"}


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        (
            "step: 0.5",
            "step: 0.5\n    min: 81",
            7,
            "clauses.0.min: is repeated; the first is on line 4",
        ),
        ("min: 90", "min: 1,500", 18, "'1,500' is ambiguous"),
        ("min: 90", "min: 1,500,000", 18, "'1,500,000' is not a number"),
        ("min: 90", "min: 90, 5", 18, "a comma inside {…} ends a value"),
        ("min: 90", "min:90", 18, "put a space after the colon"),
        ("id: Zürich,", "id: Zürich, label: Law, text,", 9, "a comma inside {…} ends a value"),
        (
            "playbooks:",
            "  - {id: x, options: [0,5, 1]}\nplaybooks:",
            11,
            "comma that could be part of a number",
        ),
        ("- Spain", "- Spain #2", 10, "a '#' cuts the value short"),
        ("min: 80", "label: Our #price\n    min: 80", 4, "a '#' cuts the value short"),
        ("min: 80", "label: #1 price\n    min: 80", 4, "a '#' cuts the value short"),
        ("- Spain", "- Spain\n      - Peru\n       - Chile", 11, "line the dashes up"),
        ("- Spain", "- Spain\n      - id:\xa0Peru", 11, "no-break space"),
        ("min: 80", "min:\xa080", 5, "no-break space"),
        ("    min: 80", "\tmin: 80", 4, "indent with spaces"),
        ("min: 80", "text: Note: this", 4, "put quotes around text that holds ': '"),
        ("min: 80", "text: {{name}}", 4, "a key must be text"),
        ("min: 80", "min: *low", 4, "'*low' has no finished anchor"),
        ("min: 80", "min: &self [*self]", 4, "'*self' has no finished anchor"),
        ("min: 80", "min: !!python/name:os.system", 4, "unknown tag"),
        ("min: 80", "min: 80\n    <<: text", 5, "can only merge a mapping"),
        ("min: 80", "min: 80\x1b", 4, "control character U+001B"),
        ("playbooks:", "---\nplaybooks:", 12, "second document"),
    ],
)
def test_a_slip_is_refused_with_its_line_and_cause(tmp_path, old, new, line, cause):
    error = errors(saved(tmp_path, changed(old, new)))[0]
    assert error.startswith(f"s.yaml:{line}: ")
    assert cause in error


def test_a_fault_in_a_merged_field_points_to_where_it_is_written(tmp_path):
    text = changed("price: {prefer: 84.5, firmness: 4", "price: &p {prefer: 84.5, firmness: 9")
    first, second = errors(saved(tmp_path, changed("min: 90", "<<: *p", text=text)))
    assert first.startswith("s.yaml:14: playbooks.buyer.")
    assert second.startswith("s.yaml:14: playbooks.vendor.")


_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(_BOMB, "aliases expand the file past the limit", id="aliases"),
        pytest.param("- " * 1_000_000, "nested deeper than the limit", id="dashes"),
        pytest.param("a: " + "[" * 1_000_000, "nest", id="brackets"),
        pytest.param(f"parties: [{'a,' * 1_000_000}]", "than the limit of 100", id="entries"),
        pytest.param(SCENARIO + "#" * 2**23, "larger than the limit of 8 MiB", id="bytes"),
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, text, cause):
    (error,) = errors(saved(tmp_path, text))
    assert cause in error
