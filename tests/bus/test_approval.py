import asyncio
import json
import subprocess
import sys

import comity
from comity.consent.keys import new_key
from tests.embedded.test_approval import BUYER, CHEAPER, DEAL, VENDOR, Script, negotiate
from tests.faults.admin import Admin
from tests.rig.parties import table_at

PATIENT = DEAL | {"settings": {"join_timeout": 7_776_000, "approval_timeout": 7_776_000}}


async def test_an_invitation_and_a_draft_outlast_retention_and_a_restart_of_everything(deployment):
    services, admin, asked = deployment.start_services(), Admin(deployment.kafka), asyncio.Event()

    async def never_decide(_):
        asked.set()
        await asyncio.Future()

    async with table_at(deployment) as table:

        def agent(party, playbook, **options):
            return table.agent(party, PATIENT, playbook=playbook, deals=2, attempts=2, **options)

        async with agent("buyer", BUYER, approve=never_decide), agent("vendor", VENDOR):
            await table.open(PATIENT, id="drafted")
            await asyncio.wait_for(asked.wait(), 60)
        await table.open(PATIENT, id="invited")
        assert [each.stop() for each in services] == [0, 0]
        expiring = ["openings", "receipts", "proposals", "resolutions", "handbacks", "journal"]
        for topic in *expiring, *(f"inbox.{name}" for name in table.names.values()):
            admin.delete_records(deployment.topic(topic))
        await asyncio.to_thread(deployment.start_services)

        async with agent("buyer", BUYER, key=new_key()), agent("vendor", VENDOR):
            results = [await table.client.result(id, 60) for id in ("drafted", "invited")]

    assert [each.terms for each in results] == [negotiate().terms] * 2


async def test_the_command_shows_each_draft_and_takes_its_answers_from_the_terminal(
    table, tmp_path
):
    for name, content in {"deal": DEAL, "buyer": BUYER, "cheaper": CHEAPER}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    arguments = [
        "deal.json",
        "--party",
        "buyer",
        "--playbook",
        "buyer.json",
        "--with",
        "*",
        "--approve",
    ]

    def start(*typed):
        return asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-m", "comity", "agent", *arguments, "--name", table.names["buyer"]],
            **{"input": "".join(f"{line}\n" for line in typed), "text": True, "timeout": 90},
            **{"cwd": tmp_path, "env": table.services.environment(), "capture_output": True},
        )

    async with table.agent("vendor", DEAL, playbook=VENDOR):
        opened = await table.open(DEAL)
        cut_short = await start("")
        done = await start("hold", "counter", "no file", "counter", "cheaper.json", "all", "accept")

    assert (cut_short.returncode, done.returncode) == (1, 0), done.stderr
    assert "is not answered" in cut_short.stderr
    assert "Draft 1 of" in cut_short.stdout
    assert f"was {negotiate().terms['price']}" in done.stdout.partition("Draft 2 of")[2]
    assert (await opened.result(60)).terms == negotiate(buyer=Script(comity.Counter(CHEAPER))).terms
