import os
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.json import encode

from comity.resolver.pool import Pool
from tests.rig.parties import in_process
from tests.simulation.mediator import Mediator


def hard_while_the_file_exists(name):
    while Path(name.decode()).exists():
        pass
    return name


def crash_three_times(name):
    """Twice as the kernel ends a process that is out of memory, and once as Python finds it."""
    with Path(name.decode()).open("a") as tries:
        tries.write("x")
        count = tries.tell()
    if count < 3:
        os._exit(1)
    if count == 3:
        raise MemoryError
    return count


def test_a_search_gives_the_terms_and_is_not_run_twice_when_it_is_asked_for_again():
    mediator = Mediator()
    mediator.negotiate()
    handover = encode(*mediator.events("handover"))

    with closing(Pool(1)) as pool:
        conclusion = pool.submit("a", handover)

        assert pool.submit("a", handover) is conclusion
        assert conclusion.result(120).outcome.terms == in_process().terms
        with pytest.raises(ValueError, match="is missing"):
            pool.submit("b", b"{}").result(120)


def test_no_number_of_crashes_decides_a_result(tmp_path):
    with closing(Pool(1, crash_three_times)) as pool:
        assert pool.submit("a", bytes(tmp_path / "tries")).result(120) == 4


def test_an_easy_search_passes_twelve_hard_ones_which_then_all_finish(tmp_path):
    (hard := tmp_path / "hard").touch()

    with closing(Pool(1, hard_while_the_file_exists)) as pool:
        try:
            queued = [pool.submit(str(n), bytes(hard)) for n in range(12)]
            assert pool.submit("easy", b"easy").result(120) == b"easy"
            assert not any(each.done() for each in queued)
        finally:
            hard.unlink()

        assert [each.result(120) for each in queued] == [bytes(hard)] * 12
