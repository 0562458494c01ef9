import stat

import pytest

import comity
from comity.audit.log_writer import LogWriter
from comity.audit.verifier import Verifier
from comity.embedded import play
from tests.vectors import VECTORS

STORY = play(comity.load(VECTORS[0]["scenario"]))


def test_a_log_is_for_its_owner_alone(tmp_path):
    with LogWriter(tmp_path / "log") as log:
        log.write(STORY)
    assert stat.S_IMODE((tmp_path / "log").stat().st_mode) == 0o600


def test_an_existing_file_is_refused_and_left_alone(tmp_path):
    (tmp_path / "log").write_text("precious")
    with pytest.raises(comity.BadInput, match="exists already"):
        LogWriter(tmp_path / "log")
    assert (tmp_path / "log").read_text() == "precious"


def test_an_overwritten_file_becomes_private_and_keeps_nothing_old(tmp_path):
    path = tmp_path / "log"
    path.write_text("old" * 100_000)
    path.chmod(0o644)
    with LogWriter(path, overwrite=True) as log:
        log.write(STORY)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "oldold" not in path.read_text()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(comity.BadInput, match=r"nowhere.*cannot be written"):
        LogWriter(tmp_path / "nowhere" / "log")


def test_each_negotiation_gets_a_salt_of_its_own(tmp_path):
    with LogWriter(tmp_path / "log") as log:
        log.write(STORY)
        log.write(STORY)
    lines = (tmp_path / "log").read_bytes().splitlines()
    assert len(set(lines)) == len(lines) == 2 * (len(STORY.steps) + 1)


def test_a_story_that_was_read_from_a_journal_is_written_as_it_was(tmp_path):
    lines = list(STORY.journal("salt"))
    verifier = Verifier(keep_lines=True)
    *_, story = map(verifier.feed, lines)
    with LogWriter(tmp_path / "log") as log:
        log.write(story)
    assert (tmp_path / "log").read_bytes() == b"\n".join(lines) + b"\n"
