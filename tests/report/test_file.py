import stat
import tracemalloc

import pytest

from comity import BadInput
from comity.report import Report
from tests.report.stories import renewal, told


def test_the_report_is_for_its_owner_alone_even_where_it_replaces_a_shared_one(tmp_path, written):
    (tmp_path / "report.html").touch(0o644)
    path = written(told(renewal()))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_a_failure_on_the_way_leaves_the_old_report_and_nothing_else(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")

    def stories():
        yield told(renewal())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Report(path) as report:
        list(map(report.add, stories()))
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing/report.html", "No such file or directory"),
        ("deals.jsonl", "exists, and is not an .html file"),
        (".", "is not a regular file"),
    ],
)
def test_a_wrong_path_is_refused_before_any_work(tmp_path, name, cause):
    (tmp_path / "deals.jsonl").write_text("log")
    with pytest.raises(BadInput, match=cause):
        Report(tmp_path / name).__enter__()
    assert (tmp_path / "deals.jsonl").read_text() == "log"


def test_a_log_that_was_written_under_the_same_name_meanwhile_is_kept(tmp_path):
    path = tmp_path / "out"
    with pytest.raises(BadInput, match="exists"), Report(path):
        path.write_text("log")
    assert path.read_text() == "log"


def test_an_unknown_party_is_refused_with_the_nearest_name(tmp_path, written):
    with pytest.raises(BadInput, match="'byer' is not a known party; the nearest is 'buyer'"):
        written(told(renewal()), party="byer")
    assert list(tmp_path.iterdir()) == []


def test_a_party_is_found_whatever_its_letter_case(written):
    story = told(renewal())
    assert written(story, party=" BUYER").read_text() == written(story, party="buyer").read_text()


@pytest.mark.parametrize(("count", "in_full"), [(0, 0), (1, 1), (2, 2), (5, 5), (6, 0)])
def test_a_handful_are_told_in_full_and_more_are_summed_up(written, count, in_full):
    html = written(*[told(renewal())] * count).read_text()
    assert html.count("<h2>Agreed terms") == in_full
    assert (f"<h1>{count} negotiations" in html) == (count != 1)


def test_a_note_stands_above_the_terms(written):
    html = written(told(renewal()), note="What if <x>").read_text()
    assert html.index("What if &lt;x&gt;") < html.index("<h1")


def test_memory_stays_flat_however_many_stories_pass(tmp_path):
    def held_after(count):
        for number in range(count):
            report.add(told(scenario, id=f"order-{number}"))
        return tracemalloc.get_traced_memory()[0]

    scenario = renewal()
    with Report(tmp_path / "report.html") as report:
        tracemalloc.start()
        try:
            early, late = held_after(100), held_after(400)
        finally:
            tracemalloc.stop()
    assert late - early < 50_000
