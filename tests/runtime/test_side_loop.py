from comity.runtime.side_loop import run_aside


def test_work_that_runs_aside_may_itself_run_work_aside():
    async def inner():
        return "in time"

    async def outer():
        return run_aside(inner(), 5)

    assert run_aside(outer(), 30) == "in time"
