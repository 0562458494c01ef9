"""Commands whose services are missing, or whose terminal or reader goes away."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.rig.parties import DEAL, PLAYBOOKS
from tests.rig.processes import wait_until

IMPATIENT = "tests.bus.impatient"


@pytest.fixture
def scenario(tmp_path):
    path = tmp_path / "scenario.json"
    path.write_text(json.dumps(DEAL | {"playbooks": PLAYBOOKS}))
    return path


def interrupted(process):
    process.popen.send_signal(signal.SIGINT)
    return process.popen.wait(30), "Traceback" in process.log


def test_open_and_run_say_which_service_they_wait_for(deployment, scenario):
    assert deployment.run("topics", "--partitions=1").returncode == 0
    opener = deployment.start("open", scenario, module=IMPATIENT)
    run = deployment.start("run", scenario, "--kafka", deployment.kafka, module=IMPATIENT)
    wait_until(lambda: "Still waiting for a coordinator" in opener.log, "a word from the opener")
    assert interrupted(opener) == (1, False)
    wait_until(lambda: "is a coordinator running?" in run.log, "a word from the run")

    deployment.start("coordinator")
    wait_until(lambda: "is a resolver running?" in run.log, "another word from the run")
    assert interrupted(run) == (1, False)


def test_up_ends_its_services_and_revokes_its_token_when_its_terminal_closes(deployment):
    up = deployment.start("up", "--gateway-port", 0)

    def pids():
        return [each["pid"] for each in up.events("started") if "pid" in each]

    wait_until(lambda: len(pids()) == 3, "the services")
    up.popen.send_signal(signal.SIGHUP)
    status, left_behind = up.popen.wait(30), []
    for pid in pids():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
            left_behind.append(pid)

    assert (status, left_behind) == (0, [])
    assert deployment.run("token", "--list").stdout == ""


def test_up_refuses_a_data_folder_that_it_would_not_use(deployment, tmp_path):
    result = deployment.run("up", "--gateway-port", 0, "--data", tmp_path / "data", timeout=30)

    assert (result.returncode, "--data" in result.stderr) == (2, True)


@pytest.mark.parametrize("arguments", [["export"], ["watch", "--from-start"]], ids=" ".join)
def test_a_closed_pipe_ends_a_command_without_an_error_message(services, scenario, arguments):
    scenario.write_text(
        json.dumps(json.loads(scenario.read_text()) | {"description": "long" * 5000})
    )
    assert services.run("run", scenario, "--kafka", services.kafka).returncode == 0
    reading, writing = os.pipe()
    os.close(reading)

    with os.fdopen(writing, "wb") as closed:
        result = subprocess.run(
            [sys.executable, "-m", "comity", *arguments],
            env=services.environment(),
            stdout=closed,
            stderr=subprocess.PIPE,
            timeout=60,
        )

    assert (result.returncode, b"error" in result.stderr.lower()) == (1, False)
