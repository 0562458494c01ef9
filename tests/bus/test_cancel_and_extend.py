import asyncio
from datetime import UTC, datetime
from unittest.mock import patch

from click.testing import CliRunner

from comity.cli.main import main

DAY = 86_400


async def test_the_commands_extend_and_cancel_and_say_what_they_did(table):
    def run(*arguments):
        connection = [f"--{name}={value}" for name, value in table.services.connection.items()]
        return asyncio.to_thread(CliRunner().invoke, main, [*arguments, *connection])

    id = (await table.open()).id
    deadline = datetime.fromtimestamp(await table.client.extend(id, 1) / 1000 + 3 * DAY, UTC)
    with patch("comity.bus.settings.log_to_stderr"):
        extended, too_long = await run("extend", id, "3d"), await run("extend", id, "91d")
        cancelled, again = await run("cancel", id), await run("cancel", id)

    assert [each.exit_code for each in (extended, too_long, cancelled, again)] == [0, 2, 0, 2]
    assert extended.stdout == f"The deadline of {id} is now {deadline:%Y-%m-%d %H:%M:%S} UTC.\n"
    assert "90 days" in too_long.stderr
    assert cancelled.stdout == f"Cancelled {id}.\n"
    assert "has ended" in again.stderr
