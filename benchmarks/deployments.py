"""A broker and a namespace to measure on."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from comity.local.broker import LocalBroker
from tests.rig.processes import deployed


@contextmanager
def broker():
    """Its address and its process id. The id is `None` for one named by `COMITY_TEST_KAFKA`."""
    if address := os.environ.get("COMITY_TEST_KAFKA"):
        yield address, None
    else:
        with LocalBroker() as local:
            yield local.address, local.process.pid


@contextmanager
def namespace(kafka, *agents):
    """A fresh one, with its topics and those agents' inboxes."""
    with (
        tempfile.TemporaryDirectory() as folder,
        deployed(kafka, f"bench{secrets.token_hex(4)}", Path(folder)) as deployment,
    ):
        made = deployment.run("topics", *[f"--agent={name}" for name in agents])
        assert made.returncode == 0, made.stderr
        yield deployment


@contextmanager
def running(deployment, module, *arguments):
    """A Python module as a process, with the namespace's settings in its environment."""
    environment = deployment.environment() | {"BENCHMARK_FOLDER": str(deployment.folder)}
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with (deployment.folder / f"{module}-{secrets.token_hex(2)}.log").open("w+") as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            yield process
        finally:
            if process.poll() is not None:
                print(Path(log.name).read_text()[-3000:], file=sys.stderr)
            process.kill()
            process.wait()
