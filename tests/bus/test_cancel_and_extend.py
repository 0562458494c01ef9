import asyncio
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from click.testing import CliRunner

import comity
from comity.cli.main import main
from tests.rig.parties import DEAL

DAY = 86_400


async def test_an_extension_adds_to_the_deadline_up_to_ninety_days_in_all(table):
    client, id = table.client, (await table.open()).id

    first, second = await client.extend(id, 60), await client.extend(id, 89 * DAY)
    with pytest.raises(comity.Refused, match="a wait may last 90 days in all"):
        await client.extend(id, DAY)
    await client.cancel(id)

    assert second - first == 89 * DAY * 1000


async def test_a_cancelled_negotiation_has_no_deal_and_can_be_changed_no_more(table):
    client, negotiation = table.client, await table.open()

    await client.cancel(negotiation.id)

    agreement = await negotiation.result(60)
    assert (agreement.status, agreement.reason, agreement.by) == ("no_deal", "cancelled", [])
    with pytest.raises(comity.Refused, match=r"the cancellation was refused: .* has ended"):
        await client.cancel(negotiation.id)
    with pytest.raises(comity.Refused, match=r"the extension was refused: .* has ended"):
        await client.extend(negotiation.id, 60)
    with pytest.raises(comity.Refused, match="there is no negotiation 'never opened'"):
        await client.cancel("never opened")


async def test_bad_arguments_are_refused_by_name_before_anything_is_sent(table):
    client = table.client
    for call, cause in [
        (client.cancel(""), "id: '' is not a negotiation's id"),
        (client.extend("", 60), "id: '' is not a negotiation's id"),
        (client.extend("n", 0), "seconds: "),
        (client.extend("n", 1.5), "seconds: "),
        (client.open(DEAL, opener="Acme Ltd"), "opener: 'Acme Ltd' is not an agent's name"),
    ]:
        with pytest.raises(comity.BadInput, match=cause):
            await call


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
