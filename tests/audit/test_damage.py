import json
from functools import cache

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import comity
from comity.embedded import play
from tests.audit.logs import edited, generous, journal, rechained, replayed
from tests.vectors import VECTORS

LINES = journal()


@cache
def vector_journal(index):
    return list(play(comity.load(VECTORS[index]["scenario"])).journal("salt"))


journals = st.integers(0, len(VECTORS) - 1).map(vector_journal)


def first_problem(lines):
    result = replayed(lines, allow_open=True)
    assert not result.ok
    finding = result.problems[0]
    # A changed number may be that of a later version.
    assert finding.verdict == (
        "unsupported" if finding.problem.cause[:8] == "version " else "damaged"
    )
    return result.problems[0].problem


def index_in(data, items):
    return data.draw(st.integers(0, len(items) - 1))


def leaves(value):
    """Each container and key under which a JSON value holds something plain."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(inner, dict | list):
            yield from leaves(inner)
        else:
            yield value, key


def change_a_leaf(data, part):
    container, key = data.draw(st.sampled_from(list(leaves(part))))
    old = container[key]
    if isinstance(old, bool):
        container[key] = not old
    else:
        container[key] = old + 1 if isinstance(old, int | float) else f"{old}1"


@settings(max_examples=400)
@given(journals, st.data())
def test_a_changed_byte_is_found_at_its_line(lines, data):
    index = index_in(data, lines)
    line = bytearray(lines[index])
    offset, byte = index_in(data, line), data.draw(st.integers(0, 255))
    assume(byte != line[offset])
    line[offset] = byte
    problem = first_problem([*lines[:index], bytes(line), *lines[index + 1 :]])
    # An entry with another id belongs to another negotiation, and is missed in its own.
    renamed = offset in range(lines[index].index(b"local"), lines[index].index(b"local") + 5)
    assert problem.line == index + 1 or (renamed and problem.line == index + 2) or byte in b"\r\n"


@settings(max_examples=300)
@given(journals, st.data())
def test_a_changed_value_is_found_at_its_line(lines, data):
    index = index_in(data, lines)
    changed = edited(lines, index, lambda entry: change_a_leaf(data, entry))
    renamed = json.loads(changed[0])["negotiation"] != "local"
    assert first_problem(changed).line == index + 1 + renamed


@given(journals, st.data())
def test_a_missing_entry_is_found(lines, data):
    index = index_in(data, lines)
    shorter = lines[:index] + lines[index + 1 :]
    if index == len(shorter):
        assert replayed(shorter).verdicts == {"unfinished": 1}
    else:
        assert first_problem(shorter).line == index + 1


@given(journals, journals, st.data())
def test_an_inserted_entry_is_found(lines, others, data):
    extra = data.draw(st.sampled_from(lines + others))
    index = data.draw(st.integers(0, len(lines)))
    assert not replayed([*lines[:index], extra, *lines[index:]]).ok


@given(journals, st.data())
def test_reordered_entries_are_found_at_the_first_of_them(lines, data):
    one, other = sorted(data.draw(st.sets(st.integers(0, len(lines) - 1), min_size=2, max_size=2)))
    swapped = list(lines)
    swapped[one], swapped[other] = lines[other], lines[one]
    assert first_problem(swapped).line == one + 1


@settings(max_examples=200)
@given(journals, st.data())
def test_a_changed_decision_is_found_under_a_recomputed_chain(lines, data):
    decided = [index for index, line in enumerate(lines) if json.loads(line)["decision"]]
    index = data.draw(st.sampled_from(decided))
    forged = rechained(edited(lines, index, lambda entry: change_a_leaf(data, entry["decision"])))
    problem = first_problem(forged)
    assert problem.line == index + 1
    assert problem.field.startswith("decision.")
    assert problem.says != problem.should_say


@given(journals, st.data())
def test_a_missing_entry_is_found_under_a_recomputed_chain(lines, data):
    index = index_in(data, lines)
    assert not replayed(rechained(lines[:index] + lines[index + 1 :])).ok


@given(journals, st.data())
def test_a_log_that_is_cut_at_any_byte_never_verifies(lines, data):
    whole = b"\n".join(lines)
    result = replayed([whole[: index_in(data, whole)]])
    assert not result.ok
    assert not result.verdicts["verified"]


def test_recomputing_the_chain_alone_changes_nothing():
    assert rechained(LINES) == LINES


def test_a_forged_term_is_shown_with_the_true_one():
    true_fee = json.loads(LINES[-1])["decision"]["outcome"]["terms"]["fee"]
    forged = edited(LINES, -1, lambda e: e["decision"]["outcome"]["terms"].update(fee="200"))
    problem = first_problem(forged)
    assert (problem.line, problem.field) == (len(LINES), "decision.outcome.terms.fee")
    assert (problem.says, problem.should_say) == ('"200"', f'"{true_fee}"')


def test_a_reformatted_last_line_is_found():
    problem = first_problem([*LINES[:-1], json.dumps(json.loads(LINES[-1])).encode()])
    assert problem.line == len(LINES)
    assert "reformatted" in problem.cause


def test_time_never_runs_backward():
    problem = first_problem(rechained(edited(LINES, 2, lambda entry: entry.update(at=1))))
    assert (problem.line, problem.field, problem.says) == (3, "at", "1")


def test_a_whole_chain_that_comes_twice_is_damage():
    result = replayed(LINES + LINES)
    assert result.verdicts == {"verified": 1, "damaged": 1}
    assert str(result.problems[0].problem).endswith("repeats line 1")


def test_an_id_may_be_used_again_once_it_has_closed():
    assert replayed(LINES + journal(salt="other")).verdicts == {"verified": 2}


def test_an_id_that_opens_again_too_soon_spoils_only_the_first_negotiation():
    result = replayed(LINES[:-1] + journal(salt="other"))
    assert result.verdicts == {"damaged": 1, "verified": 1}


def test_damage_to_one_negotiation_leaves_the_others_verified():
    pairs = zip(edited(LINES, 3, lambda e: e.update(number=9)), journal("hire-2"), strict=True)
    result = replayed([line for pair in pairs for line in pair])
    assert result.verdicts == {"damaged": 1, "verified": 1}
    assert result.problems[0].problem.line == 7


def test_a_line_that_is_cut_short_is_one_fault_of_its_negotiation():
    result = replayed([*LINES[:3], LINES[3][:80], *LINES[4:]])
    assert [(each.negotiation, each.problem.line) for each in result.problems] == [("hire-1", 4)]


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ([line.replace(b'{"version":2', b'{"version":3', 1) for line in LINES], "3 of the journal"),
        (rechained(edited(LINES, 0, lambda e: e["command"].update(rules=9))), "9 of the rules"),
        (
            edited(LINES, 0, lambda e: e["command"].update(rules=9, deal={"new": 1})),
            "9 of the rules",
        ),
    ],
)
def test_a_log_of_a_later_release_is_named_as_such_and_not_as_damaged(later, cause):
    result = replayed([*later, *journal("hire-2")])

    assert (result.ok, result.verdicts) == (False, {"unsupported": 1, "verified": 1})
    assert f"version {cause} is newer" in result.problems[0].problem.cause
    assert "upgrade comity" in result.problems[0].problem.cause


def test_an_answer_in_the_coordinators_name_must_be_the_built_in_one():
    index = next(n for n, line in enumerate(LINES) if b'"propose","party":"yard"' in line)
    wider = edited(LINES, index, lambda e: e["command"]["offers"].update(fee=["200", "400"]))
    assert first_problem(rechained(wider)).field.startswith("command.offers.fee")

    lines = journal(strategies={"yard": generous})
    claimed = edited(lines, index, lambda e: e["command"].update(strategy="built_in"))
    assert "owes no answer" in first_problem(rechained(claimed)).cause


@pytest.mark.parametrize("line", [b"[" * 100_000, b"\xff\xfe{\x00", b"null", b"\x1b[2J", b"{}"])
def test_what_is_no_entry_is_named_in_plain_text(line):
    problem = first_problem([line])
    assert problem.line == 1
    assert f"{problem} {problem.says}".isprintable()
    assert len(problem.says) < 400
