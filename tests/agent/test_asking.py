import asyncio
import os
import subprocess
import sys

import pytest

import comity
from comity.agent.asking import Terminal
from tests.agent.test_approving import DRAFT
from tests.rig.parties import until


@pytest.fixture
def keyboard():
    reading, writing = os.pipe()
    with os.fdopen(writing, "w", buffering=1) as keys:
        keys.terminal = Terminal("buyer.yaml", reading)
        yield keys
    os.close(reading)


def ask(keyboard, **changes):
    return asyncio.create_task(keyboard.terminal.ask(comity.Draft(**DRAFT | changes)))


async def shown(capsys, text):
    output = []
    await until(lambda: output.append(capsys.readouterr().out) or text in "".join(output), text)
    return "".join(output)


async def test_the_openers_notes_are_shown_as_text_since_a_signature_covers_them(keyboard, capsys):
    keyboard.write("\nyes\nhold\nAccept\n")

    assert await ask(keyboard, metadata={"travel": "The buyer pays.\x1b[2J"}) is True
    assert "'travel': The buyer pays.\\x1b[2J" in capsys.readouterr().out


async def test_an_answer_to_a_draft_that_has_closed_accepts_no_other(keyboard, capsys):
    closed, never_shown, other = (ask(keyboard, negotiation=id) for id in ("a", "b", "c"))
    await shown(capsys, "Your answer")
    never_shown.cancel()
    closed.cancel()
    assert "no longer asked about draft 1 of a" in await shown(capsys, "Press Enter")

    keyboard.write("accept\n")
    assert "Draft 1 of b" not in await shown(capsys, "Draft 1 of c")
    keyboard.write("reject\n")
    assert await other is False


def test_a_program_can_exit_while_a_question_is_open():
    program = f"""
import asyncio, comity
from comity.agent.asking import Terminal
async def main():
    asking = asyncio.create_task(Terminal("").ask(comity.Draft(**{DRAFT})))
    await asyncio.wait([asking], timeout=0.2)
asyncio.run(main())
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        assert process.wait(60) == 0
