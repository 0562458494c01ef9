"""Real `comity` processes, started as users start them."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from copy import copy
from itertools import count
from urllib.error import URLError


def wait_until(condition, what, timeout=60):
    """Gives the condition's first true value."""
    give_up = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < give_up, f"waited {timeout} s for {what}"
        time.sleep(0.05)
    return value


class Process:
    def __init__(self, arguments, environment, log, module="comity"):
        self.arguments, self.log_path, self.output_path = arguments, log, log.with_suffix(".out")
        with log.open("wb") as errors, self.output_path.open("wb") as output:
            command = [sys.executable, "-m", module, *map(str, arguments)]
            self.popen = subprocess.Popen(command, env=environment, stdout=output, stderr=errors)

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def output(self):
        return self.output_path.read_text()

    def events(self, event):
        lines = self.log.splitlines(keepends=True)
        parsed = [json.loads(line) for line in lines if line[0] == "{" and line.endswith("}\n")]
        return [line for line in parsed if line["event"] == event]

    def get(self, path):
        address = wait_until(lambda: self.events("started"), "a start")[0]["metrics"]
        with urllib.request.urlopen(f"http://{address}{path}", timeout=5) as response:
            return response.read().decode()

    def is_ready(self):
        assert self.popen.poll() is None, f"{self.arguments} exited:\n{self.log}"
        if self.arguments[0] == "agent":
            return bool(self.events("ready"))
        try:
            return bool(self.events("started") and self.get("/readyz"))
        except (URLError, TimeoutError):
            return False

    def wait_ready(self):
        wait_until(self.is_ready, f"{self.arguments[0]} to be ready")
        return self

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        """SIGTERM. Gives the exit status."""
        self.popen.terminate()
        self.popen.send_signal(signal.SIGCONT)
        return self.popen.wait(30)


class Deployment:
    """One namespace on one cluster, with the processes that were started in it."""

    def __init__(self, kafka, namespace, folder, **settings):
        self.kafka, self.namespace, self.folder = kafka, namespace, folder
        self.connection = {"kafka": kafka, "namespace": namespace}
        """Keywords for `comity.Agent` and `comity.Client`."""
        self._settings = self.connection | settings
        self._numbers, self._variables = count(), {}
        self.processes = []

    def environment(self, **settings):
        named = {f"COMITY_{k.upper()}": str(v) for k, v in (self._settings | settings).items()}
        return os.environ | self._variables | named

    def start(self, *arguments, module="comity", **settings):
        log = self.folder / f"{arguments[0]}-{next(self._numbers)}.log"
        self.processes.append(Process(arguments, self.environment(**settings), log, module))
        return self.processes[-1]

    def start_services(self, **settings):
        """A coordinator and a resolver, both ready."""
        started = [self.start(name, **settings) for name in ("coordinator", "resolver")]
        return [process.wait_ready() for process in started]

    def run(self, *arguments, timeout=120, **settings):
        return subprocess.run(
            [sys.executable, "-m", "comity", *map(str, arguments)],
            env=self.environment(**settings),
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def running(self, code):
        """The same namespace, for processes that run the packages in another checkout."""
        other = copy(self)
        paths = [str(code / folder) for folder in ("contracts", "engine", "services")]
        other._variables = {"PYTHONPATH": os.pathsep.join(paths)}
        return other

    def topic(self, name):
        return f"{self.namespace}.{name}"


@contextmanager
def deployed(kafka, namespace, folder, **settings):
    deployment = Deployment(kafka, namespace, folder, **settings)
    try:
        yield deployment
    finally:
        for process in deployment.processes:
            process.popen.terminate()
        for process in deployment.processes:
            try:
                process.popen.wait(3)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def with_services(kafka, name, tmp_path_factory):
    """A new namespace, with a coordinator and a resolver that are ready."""
    with deployed(kafka, name + secrets.token_hex(6), tmp_path_factory.mktemp(name)) as deployment:
        deployment.start_services()
        yield deployment
