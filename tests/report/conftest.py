import pytest

from comity.report import Report
from comity_engine.search import solver
from tests.report.stories import needing_the_solver, told
from tests.rig.browser import browser, page  # noqa: F401


@pytest.fixture
def unproven_story(monkeypatch):
    monkeypatch.setattr(solver, "SOLVER_WORK", 0)
    return told(needing_the_solver())


@pytest.fixture
def written(tmp_path):
    """Writes stories as a report, and gives its path."""

    def write(*stories, **options):
        with Report(tmp_path / "report.html", **options) as report:
            for story in stories:
                report.add(story)
        return report.path

    return write
