import asyncio
import concurrent.futures

import pytest

from comity.runtime.callbacks import call

UNUSUAL = [
    asyncio.CancelledError,
    concurrent.futures.CancelledError,
    SystemExit,
    StopIteration,
    BaseException,
]


@pytest.mark.parametrize("kind", UNUSUAL, ids=lambda kind: f"{kind.__module__}.{kind.__name__}")
@pytest.mark.parametrize("is_async", [False, True], ids=["plain", "async"])
async def test_whatever_a_callback_raises_is_an_ordinary_failure(kind, is_async):
    def plain(_):
        raise kind

    async def awaited(_):
        raise kind

    with pytest.raises(BaseException) as raised:  # noqa: PT011
        async with asyncio.timeout(5):
            await call(awaited if is_async else plain, None)

    assert isinstance(raised.value, Exception)
    assert not isinstance(raised.value, TimeoutError)


async def test_a_callback_can_still_be_cancelled_from_outside():
    running = asyncio.create_task(call(asyncio.sleep, 60))
    await asyncio.sleep(0)
    running.cancel()
    await asyncio.wait([running])

    assert running.cancelled()
