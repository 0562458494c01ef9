"""One Kafka process: its data directory, and its life from start to stop."""

import base64
import os
import re
import socket
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from filelock import FileLock, Timeout

from comity.errors import BusError
from comity.local.broker.java import java_command, run_tool
from comity.local.broker.settings import HOST, properties_file, single_node
from comity.local.watchdog import require_process_groups, watched_group

_START_SECONDS = 120
_STOP_SECONDS = 30
_TAIL_LINES = 20

_READY = b"Kafka Server started"
_OPTIONS = ("-Xms256m", "-Xmx1g", "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info")


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class LocalBroker:
    """A Kafka node on loopback, running for the length of a `with` block.

    Without `data`, its records last until the block ends, across stops and starts. `properties`
    override Kafka's settings. The nodes of one cluster share a `cluster_id`. `format_args`, such
    as `--add-scram`, go to Kafka's storage tool when the directory is new. `java_options`, such
    as `-Xmx512m`, override the JVM's.
    """

    process: subprocess.Popen[bytes]
    """The JVM of the latest start."""

    def __init__(
        self,
        port: int | None = None,
        data: Path | str | None = None,
        properties: Mapping[str, str] | None = None,
        *,
        cluster_id: str | None = None,
        format_args: Sequence[str] = (),
        java_options: Sequence[str] = (),
    ) -> None:
        require_process_groups()
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        self._temporary: TemporaryDirectory[str] | None = None
        if data is None:
            self._temporary = TemporaryDirectory(prefix="comity-broker-")
            data = self._temporary.name
        self.data = Path(data).absolute()
        self.log = self.data / "comity-broker.log"
        self._records = self.data / "records"
        self.properties = {
            **single_node(self.port, controller_port=free_port()),
            **(properties or {}),
            # Kafka would split an absolute path at its commas.
            "log.dirs": self._records.name,
        }
        self._format_args = [f"--cluster-id={cluster_id or new_cluster_id()}", *format_args]
        self._java_options = [*_OPTIONS, *java_options]
        self._running = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        if self._temporary:
            self.kill()
            self._temporary.cleanup()
        else:
            self.stop()

    def start(self) -> None:
        """Return once the node serves clients."""
        if self._is_alive():
            return
        self.kill()  # a JVM that died by itself still has a watchdog and a lock
        try:
            self._check_ports()
            config = self._claim_data()
            if not (self._records / "meta.properties").exists():
                format_args = ("format", f"--config={config}", *self._format_args)
                run_tool("kafka.tools.StorageTool", *format_args, cwd=self.data)
            self._await_ready(log_offset=self._launch(config))
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Shut down in good order, or by force if that takes too long."""
        try:
            if self._is_alive():
                self.process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(_STOP_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        """End the node as a crash would."""
        self._running.close()

    @property
    def whereabouts(self) -> str:
        """What becomes of its records, for whoever started it."""
        fate = "are deleted at exit" if self._temporary else f"are kept in {self.data}"
        return f"The broker's records {fate}"

    def failure(self, what: str) -> BusError:
        """An error that says what the node did, and shows the end of its log."""
        lines = self.log.read_text(errors="replace").splitlines()
        tail = [line for line in lines if not line.startswith("\t")][-_TAIL_LINES:]  # no stacks
        return BusError("\n".join([f"Kafka on {self.address} {what}; {self.log} ends:", *tail]))

    def _is_alive(self) -> bool:
        return hasattr(self, "process") and self.process.poll() is None

    def _check_ports(self) -> None:
        for port in re.findall(r":(\d+)", self.properties["listeners"]):
            try:
                socket.create_server((HOST, int(port))).close()
            except OSError as error:
                cause = os.strerror(error.errno or 0).lower()
                raise BusError(
                    f"cannot listen on {HOST}:{port}: {cause}; choose another port"
                ) from error

    def _claim_data(self) -> Path:
        """Lock the data directory, and write the node's configuration into it."""
        config = self.data / "comity-broker.properties"
        try:
            self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            if any(self.data.iterdir()) and not any(self.data.glob("comity-broker.*")):
                raise BusError(
                    f"{self.data} holds files that are not a comity broker's;"
                    " choose a new or empty directory"
                )
            lock = FileLock(self.data / "comity-broker.lock", timeout=0, thread_local=False)
            self._running.enter_context(lock)
            config.write_text(properties_file(self.properties))
        except Timeout:
            raise BusError(
                f"{self.data} is in use by another broker; use --data or --temporary"
            ) from None
        except OSError as error:
            raise BusError(f"cannot keep data in {self.data}: {error.strerror}") from error
        return config

    def _launch(self, config: Path) -> int:
        """Start the JVM, and return where its lines begin in the log."""
        command = [*java_command("kafka.Kafka", *self._java_options), str(config)]
        temporary = [self.data] if self._temporary else []
        group = self._running.enter_context(watched_group(*temporary))
        with self.log.open("ab") as log:
            offset = log.tell()
            self.process = subprocess.Popen(
                command,
                cwd=self.data,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=group,
            )
        self._running.enter_context(self.process)
        self._running.callback(self.process.kill)
        return offset

    def _await_ready(self, log_offset: int) -> None:
        # The log tells, whatever security the listeners have.
        deadline = time.monotonic() + _START_SECONDS
        written = b""
        with self.log.open("rb") as log:
            log.seek(log_offset)
            while _READY not in written:
                if not self._is_alive():
                    raise self.failure(f"exited with status {self.process.returncode}")
                if time.monotonic() > deadline:
                    raise self.failure(f"was not ready in {_START_SECONDS} s")
                time.sleep(0.05)
                written += log.read()
