import click
import pytest

from comity.cli.durations import DURATION


def test_a_duration_is_given_in_seconds():
    assert [DURATION(each) for each in ("45s", "90m", "12h", "3d")] == [45, 5400, 43_200, 259_200]


@pytest.mark.parametrize("text", ["", "3", "0d", "-1d", "1.5h", "3M", "1d12h", "9" * 20 + "d"])
def test_anything_else_is_refused_with_an_example(text):
    with pytest.raises(click.BadParameter, match=r"is not a duration.*90m or 3d"):
        DURATION(text)
