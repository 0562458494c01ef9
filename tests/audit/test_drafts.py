import json
from base64 import urlsafe_b64decode
from random import Random

import pytest
from click.testing import CliRunner

from comity.cli.replay import command
from comity_contracts.commands import Cancel, Extend, Withdrawal
from comity_contracts.limits import MAX_WAIT_SECONDS
from comity_engine import thumbprint
from comity_engine.search import solver
from tests.audit.logs import SCENARIO, edited, rechained, replayed, saved
from tests.engine.drafts import answer, begun, random_story, resolved, scripted, time_up
from tests.report.stories import haggle, needing_the_solver
from tests.rig.scenarios import with_settings

CREW = SCENARIO["playbooks"]["crew"]["positions"]
CHEAPER = {"positions": CREW | {"fee": {"prefer": 220, "max": 250}}}
COUNTERED = {"crew": (CHEAPER, ["fee"]), "yard": "accept"}
ACCEPTED, SIGNED = ({"crew": how, "yard": how} for how in ("accept", "sign"))


def lines_of(story):
    return list(story.journal("salt"))


def log(*drafts, id="n", **settings):
    return lines_of(scripted(with_settings(SCENARIO, **settings), *drafts, id=id))


def place(lines, type, nth=-1):
    return [n for n, line in enumerate(lines) if json.loads(line)["command"]["type"] == type][nth]


def with_command(lines, index, **fields):
    return rechained(edited(lines, index, lambda entry: entry["command"].update(fields)))


def assert_damaged(lines, index, cause):
    [finding] = replayed(lines).problems
    assert (finding.verdict, finding.problem.line) == ("damaged", index + 1)
    assert cause in finding.problem.cause
    return finding.problem


def printed(tmp_path, lines, *options):
    result = CliRunner().invoke(command, [saved(tmp_path / "log", lines), *map(str, options)])
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


def test_a_draft_with_other_terms_is_damage_even_if_the_agreement_has_them_too():
    lines = log(ACCEPTED)
    fee = f'"fee":"{json.loads(lines[-1])["decision"]["outcome"]["terms"]["fee"]}"'.encode()
    forged = rechained([line.replace(fee, b'"fee":"395"') for line in lines])

    problem = assert_damaged(forged, place(lines, "draft"), "is not what the rules decide")
    assert (problem.field, problem.says) == ("command.outcome.terms.fee", '"395"')


def test_an_agreement_with_one_acceptance_missing_is_damage():
    lines = log(ACCEPTED)

    assert_damaged(rechained(lines[:-2] + lines[-1:]), len(lines) - 2, "drafts have ended")
    assert_damaged(rechained(lines[:-3] + lines[-2:]), len(lines) - 3, "is not what the rules")


def test_an_acceptance_of_an_earlier_draft_is_damage():
    lines = log(COUNTERED, ACCEPTED)

    assert_damaged(with_command(lines, -2, draft=1), len(lines) - 2, "draft 1 is over")


def test_an_agreement_after_a_rejection_is_damage():
    rejected, agreed = log({"crew": "accept", "yard": "reject"}), log(ACCEPTED)

    problem = assert_damaged(rechained([*rejected[:-1], agreed[-1]]), len(rejected) - 1, "rules")
    assert (problem.says, problem.should_say) == ('"agreed"', '"no_deal"')
    assert_damaged(rechained(rejected[:-1] + agreed[-2:]), len(rejected) - 1, "has ended")


def test_a_signature_that_is_missing_or_was_made_for_anything_else_is_damage():
    lines = log({"crew": (CHEAPER, None), "yard": "sign"}, SIGNED, signatures=True)
    of_draft_1, of_crew, own = (
        json.loads(lines[place(lines, "accept", nth)])["command"]["signature"] for nth in range(3)
    )
    flipped = own[:-9] + "AB"[own[-9] == "A"] + own[-8:]

    assert replayed(lines).consents == {"signed": 2}
    for signature, cause in [
        (None, "signature: is missing"),
        (of_draft_1, "does not hold"),
        (of_crew, "was made for another party"),
        (flipped, "does not hold"),
    ]:
        assert_damaged(with_command(lines, -2, signature=signature), len(lines) - 2, cause)


def extended_and_missed():
    story = begun(SCENARIO, ["crew"])
    story.take(Extend(seconds=60, id="a"))
    return lines_of(time_up(story))


def test_an_extension_past_the_limit_is_damage():
    lines = extended_and_missed()
    forged = with_command(lines, index := place(lines, "extend"), seconds=MAX_WAIT_SECONDS)

    assert replayed(lines).endings == {"timeout": 1}
    assert_damaged(forged, index, "a wait may last 90 days in all")


def test_a_deadline_before_its_extended_time_is_damage():
    lines = extended_and_missed()
    early = edited(lines, -2, lambda entry: entry.update(at=entry["at"] - 1))

    assert_damaged(rechained(early), len(lines) - 2, "the deadline is not due")


def test_replay_says_how_each_party_consented_and_under_which_key(tmp_path):
    lines = log({"crew": "sign"})
    header = json.loads(lines[-2])["command"]["signature"].split(".")[0]
    key = thumbprint(json.loads(urlsafe_b64decode(header + "=="))["jwk"])

    output = printed(tmp_path, lines)
    assert f"crew signed draft 1. The signature holds under the key {key}." in output
    assert "yard was bound by joining" in output
    assert "not consent: 1 of 2 parties signed. Verified 1 negotiation" in output
    assert f'"crew":{{"how":"signed","credential":null,"key":"{key}"}}' in printed(
        tmp_path, lines, "--json"
    )
    assert "n,verified,consent,yard,joined," in printed(tmp_path, lines, "--csv")


def test_a_summary_counts_the_kinds_of_consent(tmp_path):
    lines = log({"crew": "sign"}, id="a") + log(ACCEPTED, id="b") + log({}, id="c")

    assert "signed 1 accepted, unsigned 2 bound by joining 3" in printed(tmp_path, lines)


def test_nobody_is_said_to_have_consented_to_a_what_if(tmp_path):
    page = tmp_path / "page.html"
    printed(tmp_path, log(SIGNED), "--set", "max_drafts=2", "--report", page)

    assert "Draft 1" in page.read_text("utf-8")
    assert "Consent" not in page.read_text("utf-8")


def test_a_draft_that_was_not_proven_gives_a_caveat_though_it_was_rejected(monkeypatch):
    monkeypatch.setattr(solver, "SOLVER_WORK", 0)
    result = replayed(lines_of(scripted(needing_the_solver(), {"buyer": "reject"})))

    assert (result.ok, result.unproven) == (True, 1)


def test_until_says_that_the_rounds_are_over_while_a_draft_waits(tmp_path):
    lines = log(COUNTERED, {"crew": "accept"})

    state = replayed(lines, until=99, allow_open=True).first.state
    assert (state.ended, state.waiting_for, state.draft) == (True, ["yard"], 2)
    output = printed(tmp_path, lines, "--until", 99, "--allow-open")
    assert ", the last The log stops here, waiting for yard to answer draft 2." in output
    assert replayed(lines, until=0, allow_open=True).first.state.draft is None


def ended_by(command, *drafts):
    story = scripted(SCENARIO, *drafts)
    story.take(command)
    return resolved(story)


def test_a_what_if_that_changes_nothing_repeats_every_answer_and_ending():
    stories = [random_story(Random(seed)) for seed in range(60)] + [
        ended_by(Cancel(), COUNTERED, {"yard": "accept"}),
        ended_by(Withdrawal(party="yard"), {"crew": "accept", "yard": None}),
    ]
    for story in stories:
        what_if = replayed(lines_of(story), settings={"join_timeout": 7}).first.what_if
        assert (what_if.outcome, what_if.accepted_from) == (story.outcome, {})
        assert what_if.outcome.history == story.outcome.history


@pytest.mark.parametrize(
    "change", [{"policy": "maxmin"}, {"max_drafts": 1}, {"signatures": True}, {"max_rounds": 1}]
)
def test_any_story_with_drafts_can_be_decided_again_under_other_settings(change):
    for story in (random_story(Random(seed)) for seed in range(25)):
        assert replayed(lines_of(story), settings=change).difference.decided == 1


def test_a_draft_with_other_terms_is_taken_as_accepted_and_the_output_says_so(tmp_path):
    lines = log({"crew": "accept", "yard": "reject"})

    output = printed(tmp_path, lines, "--set", "policy=maxmin")
    assert "outcome no deal: rejected agreed changed" in output
    assert "taken as accepted, for crew from draft 1 and yard from draft 1." in output
    assert "Every answer is the recorded one" not in output


def test_a_counter_that_the_settings_no_longer_allow_is_taken_as_an_acceptance():
    what_if = replayed(log(COUNTERED, ACCEPTED), settings={"max_drafts": 1}).first.what_if

    assert what_if.accepted_from == {"crew": 1}
    assert what_if.outcome == replayed(log(ACCEPTED)).first.outcome


@pytest.mark.parametrize(("party", "reason"), [("crew", "timeout"), ("yard", None)])
def test_a_party_with_another_playbook_accepts_and_the_others_keep_their_silence(party, reason):
    lines = lines_of(time_up(answer(begun(SCENARIO, ["crew", "yard"]), "crew", "accept")))
    playbook = SCENARIO["playbooks"][party] | {"walk_away": 1}

    what_if = replayed(lines, playbooks={party: playbook}).first.what_if
    assert (what_if.outcome.reason, what_if.accepted_from) == (reason, {party: 1})


def test_silence_on_the_same_draft_comes_again_after_fewer_rounds():
    lines = lines_of(time_up(begun(haggle(), ["buyer"])))

    outcome = replayed(lines, settings={"max_rounds": 0}).first.what_if.outcome
    assert (outcome.reason, outcome.rounds) == ("timeout", 0)


def test_a_cancellation_comes_again_whatever_the_draft():
    lines = lines_of(ended_by(Cancel(), {"crew": "accept", "yard": None}))

    what_if = replayed(lines, settings={"policy": "maxmin"}).first.what_if
    assert (what_if.outcome.reason, what_if.accepted_from) == ("cancelled", {})


def test_a_party_that_was_sent_no_draft_is_not_taken_to_have_been_silent():
    lines = lines_of(time_up(begun(SCENARIO, ["crew"])))

    assert replayed(lines, settings={"signatures": True}).first.what_if.outcome.by == ["crew"]
