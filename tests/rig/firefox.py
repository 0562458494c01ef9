"""A real Firefox for tests. Playwright drives only its own build, so this speaks Marionette."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.rig.processes import wait_until

ENTER = "\ue007"

_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # so that it reaches nothing but the address it is given
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
_WAIT_MS = 60_000


class _Redrawn(Exception):
    """A live page has replaced the element since it was found."""


class Firefox:
    """Elements are named by XPath, and are waited for."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self._call("NewSession")
        self._call("SetTimeouts", implicit=_WAIT_MS)

    def go(self, address):
        self._call("Navigate", url=address)

    def reload(self):
        self._call("Refresh")

    def click(self, path):
        def clicked():
            with suppress(_Redrawn):
                return self._call("ElementClick", id=self._in_view(path))

        wait_until(clicked, f"a click on {path}")

    def fill(self, path, keys):
        element = self._in_view(path)
        self._call("ElementClear", id=element)
        self._call("ElementSendKeys", id=element, text=keys)

    def text(self, path):
        """In one step, as a live page may be drawn afresh between two."""
        self._find(path)
        script = "return document.evaluate(arguments[0], document, null, 2).stringValue"
        return " ".join(self._call("ExecuteScript", script=script, args=[path])["value"].split())

    def _find(self, path):
        return self._call("FindElement", using="xpath", value=path)["value"]

    def _in_view(self, path):
        """Marionette would scroll it to the edge, under the bar that stays there."""
        found = self._find(path)
        script = "arguments[0].scrollIntoView({block: 'center', behavior: 'instant'})"
        self._call("ExecuteScript", script=script, args=[found])
        [element] = found.values()
        return element

    def _call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        if error and error["error"] == "stale element reference":
            raise _Redrawn
        assert not error, f"{command}: {error['message']}"
        return result

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)) != b":":
            assert digit, "Firefox has gone"
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def started_firefox(profile):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.fail("Install Firefox (apt-get install firefox-esr)", pytrace=False)
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in _PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command) as process:

        def port():
            assert process.poll() is None, "Firefox did not start"
            with suppress(FileNotFoundError):
                return (profile / "MarionetteActivePort").read_text()

        try:
            address = "127.0.0.1", int(wait_until(port, "Firefox", 120))
            with socket.create_connection(address) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.kill()
