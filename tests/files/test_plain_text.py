"""Text that is not in quotes is read whole, or refused."""

import pytest
import yaml

import comity
from comity.importers.yaml_text import yaml_text
from tests.files.samples import errors, saved


def deal(options="[a, b]", more="", parties="[buyer, seller]"):
    return f"parties: {parties}\nclauses:\n  - id: c\n    options: {options}\n    {more}\n"


def clause(tmp_path, text):
    return comity.load_deal(saved(tmp_path, text)).clauses[0]


def first_error(tmp_path, text):
    return errors(saved(tmp_path, text), comity.load_deal)[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("[“No cap”, “Fees paid, capped at one year”]", "curly quote"),
        ("[‘Buyer’s risk’, none]", "curly quote"),
        ("\n      - „Keine Haftung“", "curly quote"),
        ("[On signature, March 1, 2028, On delivery]", 'write "March 1, 2028"'),
        ("[Sept. 3rd, 2028 at noon]", 'write "Sept. 3rd, 2028 at noon"'),
        ("[1 March, 2028]", 'write "1 March, 2028"'),
        ("[Monday, March 1]", 'write "Monday, March 1"'),
        ("[Acme, Inc., Beta]", 'write "Acme, Inc."'),
        ("[Acme, Inc. pays, Beta pays]", 'write "Acme, Inc. pays"'),
        ("[Buyer pays, unless it is late]", 'write "Buyer pays, unless it is late"'),
        ("[$1,500]", 'write "$1,500"'),
        ("[1,500 EUR]", 'write "1,500 EUR"'),
        ("[1,000,2,500]", 'write "1,000"'),
        ("[Net 30 (2%, 10 days), Net 60]", "inside a bracket or a quotation"),
        ('[the "big, bad" plan]', "inside a bracket or a quotation"),
        ("\n      - &Partners pays freight", "nothing uses it"),
        ("[&Co pays, &Co waits, *Co ]", "nothing uses it"),
        ("&all [a, b]", "nothing uses it"),
        ("\n      - ! urgent", "quote text that starts with '!'"),
        ("\n      - Tier # 2", "a '#' cuts the value short"),
        ("\n      - Plan #B", "a '#' cuts the value short"),
        ("\n      - Any # of seats", "a '#' cuts the value short"),
        ("\n      - id: a\n        label: Max # of seats", "a '#' cuts the value short"),
        ("[Net 30,\n      Net 60\n      Net 90]", "put a comma between two entries"),
        ("\n      - Net 30\n        Net 60", "put a '- ' between two entries"),
        ("\n      - Net 30\n       -Net 60", "put a '- ' between two entries"),
        ('["C:\\Users", "Net 30"]', "write a backslash twice"),
    ],
)
def test_options_that_yaml_would_change_are_refused(tmp_path, options, cause):
    assert cause in first_error(tmp_path, deal(options))


@pytest.mark.parametrize("form", ["Inc.", "Inc", "LLC", "L.P."])
def test_a_company_is_not_split_into_two_parties(tmp_path, form):
    error = first_error(tmp_path, deal(parties=f"[Acme, {form}, Beta Ltd]"))
    assert error.startswith("s.yaml:1: parties.1: ")
    assert f'write "Acme, {form}"' in error


@pytest.mark.parametrize(
    "ids",
    [
        ["Net 30", "Net 60", "cash on delivery"],
        ["never", "2028", "2029"],
        ["March 2028", "April 2028", "2029"],
        ["Monday", "Tuesday", "March"],
        ["Partnership", "LLC", "Ltd.", "Inc."],
        ["100", "200", "300"],
        ['12" pipe', '14" pipe', "Buyer’s risk", "R&D (shared)", "the “Plan”", "and/or"],
    ],
)
def test_ordinary_options_need_no_quotes(tmp_path, ids):
    options = clause(tmp_path, deal(f"[{', '.join(ids)}]")).options
    assert [option.id for option in options] == ids


@pytest.mark.parametrize("in_brackets", [None, False])
def test_long_options_that_a_program_has_wrapped_are_read_whole(tmp_path, in_brackets):
    ids = [f"Plan {number}" + " and more" * number for number in range(30)]
    given = {"parties": ["a", "b"], "clauses": [{"id": "c", "options": ids}]}
    text = yaml.safe_dump(given, default_flow_style=in_brackets)
    assert [option.id for option in clause(tmp_path, text).options] == ids


def test_quotes_settle_it_either_way(tmp_path):
    options = clause(tmp_path, deal('["March 1, 2028", March 2, "2028", "“A”", "&B"]')).options
    assert [option.id for option in options] == ["March 1, 2028", "March 2", "2028", "“A”", "&B"]


@pytest.mark.parametrize(
    "text",
    [
        "Unit # 4 is included",
        "Unit  # A is included",
        "Quote the order #\n    unit: EUR",
        "# 4 is included",
        "#1 is\n      included",
        "The unit\n      #4 is included",
        "# of seats is fixed",
        "|\n        The unit\n      #4 is included",
    ],
)
def test_contract_text_is_never_cut_at_a_hash(tmp_path, text):
    error = first_error(tmp_path, deal(more=f"text: {text}"))
    assert "clauses.0.text: a '#' cuts the contract's text short" in error


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ('"Unit # 4" # a comment', "Unit # 4"),
        ("|- # a comment\n      Unit # 4", "Unit # 4"),
        ("Written in C#\n    # a comment\n    unit: EUR # 2027 prices", "Written in C#"),
        ("“Fees” means the “Charges”", "“Fees” means the “Charges”"),
        ("|-\n      Unit 4\n\n    # a comment", "Unit 4"),
        ("# to be written", None),
    ],
)
def test_contract_text_can_stand_beside_comments_and_hold_quotes(tmp_path, typed, text):
    assert clause(tmp_path, deal(more=f"text: {typed}")).text == text


def test_the_refusal_keeps_a_playbooks_words_out_of_a_log(tmp_path):
    path = saved(tmp_path, "positions: {c: {prefer: &Secret x, acceptable: [May 1, 2028]}}")
    with pytest.raises(comity.BadInput) as refusal:
        comity.load_playbook(path)
    assert len(refusal.value.problems) == 2
    assert not any(word in refusal.value.sealed for word in ("Secret", "May 1,"))


def test_an_import_is_written_so_that_none_of_this_is_in_doubt(tmp_path):
    ids = ["May", "2028", "Acme", "Inc.", "a (b", "“c”", "or else", "&d"]
    given = {"parties": ["Acme", "LLC"], "clauses": [{"id": "“c”", "options": ids}]}
    assert comity.load_deal(saved(tmp_path, yaml_text(given))) == comity.load_deal(given)
