import pytest

from benchmarks.honesty import FIRMNESS_5, gains, price_deals, room_taken
from benchmarks.lies import first_choice, told


def test_an_extreme_first_choice_takes_about_half_of_the_room_between_the_limits():
    both_ask_past_the_limits, _ = price_deals(range(200))
    taken = room_taken([told(first_choice, deal) for deal in both_ask_past_the_limits])
    assert len(taken) == 3
    assert all(0.45 <= part <= 0.55 for part in taken.values()), taken


@pytest.mark.parametrize("kind", ["price", "3 numbers", "10 choices", "mixed"])
def test_firmness_5_everywhere_loses_on_average(kind):
    gain = gains(kind, range(150), [FIRMNESS_5], ["stake"])["stake"][FIRMNESS_5]
    assert gain.points < 0
    assert gain.no_deal == 0
