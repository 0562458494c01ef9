"""TLS and SASL, the same for every client. No error here quotes a secret."""

import os
import ssl
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from aiokafka.abc import AbstractTokenProvider
from aiokafka.conn import collect_hosts

from comity.bus.settings import BusSettings
from comity.runtime.network import is_loopback
from comity_contracts.problems import BadInput, Problem, nearest_name, quoted

_TLS_FILES = "tls_ca_file", "tls_cert_file", "tls_key_file", "tls_key_password_file"
_PASSWORD = "sasl_username", "sasl_password", "sasl_password_file"
_TOKEN = "sasl_token_file", "sasl_extensions"
_GUARDED_PREFIXES = "COMITY_TLS", "COMITY_SSL", "COMITY_SASL", "COMITY_SECURITY"


class _TokenFile(AbstractTokenProvider):  # type: ignore[misc]
    """Read for each connection, so that whatever renews the token need not tell us."""

    def __init__(self, settings: BusSettings) -> None:
        self._settings = settings
        _read_secret(settings, "sasl_token_file")

    async def token(self) -> str:
        try:
            return _read_secret(self._settings, "sasl_token_file").strip()
        except BadInput as error:  # aiokafka tries again after an OSError, and dies of any other
            raise OSError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._settings.sasl_extensions


def security_options(settings: BusSettings) -> dict[str, Any]:
    """Keyword arguments for any aiokafka client. Raises `BadInput` for half-given settings."""
    if problems := [*_misspelt_variables(), *_tls_problems(settings), *_sasl_problems(settings)]:
        raise BadInput(problems)
    require_privacy(settings, [host for host, *_ in collect_hosts(settings.kafka)])
    context = _tls_context(settings) if uses_tls(settings) else None
    options: dict[str, Any] = {"ssl_context": context}
    if settings.sasl_mechanism is None:
        return {**options, "security_protocol": "SSL" if context else "PLAINTEXT"}
    options["security_protocol"] = "SASL_SSL" if context else "SASL_PLAINTEXT"
    options["sasl_mechanism"] = settings.sasl_mechanism
    if settings.sasl_mechanism == "OAUTHBEARER":
        return {**options, "sasl_oauth_token_provider": _TokenFile(settings)}
    options["sasl_plain_username"] = settings.sasl_username
    options["sasl_plain_password"] = (
        settings.sasl_password.get_secret_value()
        if settings.sasl_password
        else _read_secret(settings, "sasl_password_file")
    )
    return options


def uses_tls(settings: BusSettings) -> bool:
    return bool(settings.tls or _given(settings, _TLS_FILES))


def require_privacy(settings: BusSettings, hosts: Iterable[str]) -> None:
    """Raises `BadInput` if signing in at one of the hosts would cross a network in clear."""
    if settings.sasl_mechanism and not (uses_tls(settings) or settings.sasl_allow_cleartext):
        for host in hosts:
            if not is_loopback(host):
                raise _bad(
                    "tls",
                    f"is off, so signing in at {quoted(host)} would cross the network in clear; "
                    "set it to true, or COMITY_SASL_ALLOW_CLEARTEXT if something else encrypts",
                )


def _misspelt_variables() -> Iterator[Problem]:
    """Passing over one of these could leave a connection less safe than its owner meant."""
    known = [_variable(name) for name in BusSettings.model_fields]
    for name in sorted(os.environ):
        if name.upper().startswith(_GUARDED_PREFIXES) and name.upper() not in known:
            yield Problem((name,), f"is not a known setting; {nearest_name(name, known)}")


def _tls_problems(settings: BusSettings) -> Iterator[Problem]:
    if settings.tls is False:
        for name in _given(settings, _TLS_FILES):
            yield _problem(name, "is given, but COMITY_TLS is false")
    if not settings.tls_cert_file:
        for name in _given(settings, ["tls_key_file", "tls_key_password_file"]):
            yield _problem(name, "needs COMITY_TLS_CERT_FILE")


def _sasl_problems(settings: BusSettings) -> Iterator[Problem]:
    mechanism = settings.sasl_mechanism
    if mechanism is None:
        for name in _given(settings, [*_PASSWORD, *_TOKEN]):
            yield _problem(name, "needs COMITY_SASL_MECHANISM")
        return
    is_token = mechanism == "OAUTHBEARER"
    for name in _given(settings, _PASSWORD if is_token else _TOKEN):
        yield _problem(name, f"is not used by {mechanism}")
    if not getattr(settings, needed := "sasl_token_file" if is_token else "sasl_username"):
        yield _problem(needed, f"is needed for {mechanism}")
    if not is_token and bool(settings.sasl_password) == bool(settings.sasl_password_file):
        cause = f"{mechanism} needs either this or COMITY_SASL_PASSWORD_FILE, and not both"
        yield _problem("sasl_password", cause)


def _tls_context(settings: BusSettings) -> ssl.SSLContext:
    """It verifies the certificate and the host's name, and no setting turns that off."""
    for name in _given(settings, _TLS_FILES):
        _read(settings, name)  # OpenSSL would not say which file is missing
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca_file)
    except ssl.SSLError:
        raise _bad("tls_ca_file", "holds no certificate in PEM form") from None

    def key_password() -> str:
        """Without this, OpenSSL would wait for one to be typed."""
        if not settings.tls_key_password_file:
            raise _bad("tls_key_password_file", "is needed, as the key is encrypted")
        return _read_secret(settings, "tls_key_password_file")

    if settings.tls_cert_file:
        try:
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file, key_password)
        except ssl.SSLError:
            raise _bad(
                "tls_cert_file",
                "needs a certificate in PEM form, its own key there or in COMITY_TLS_KEY_FILE, "
                "and the right password if that is encrypted",
            ) from None
    return context


def _read_secret(settings: BusSettings, name: str) -> str:
    try:
        secret = _read(settings, name).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise _bad(name, "the file is not text in UTF-8") from None
    if not secret:
        raise _bad(name, "the file is empty")
    return secret


def _read(settings: BusSettings, name: str) -> bytes:
    """The path stays out of the error, as it may be the secret itself, set by mistake."""
    path: Path = getattr(settings, name)
    try:
        return path.read_bytes()
    except OSError as error:
        raise _bad(name, f"cannot read the file that it names: {error.strerror}") from None


def _given(settings: BusSettings, names: Iterable[str]) -> list[str]:
    return [name for name in names if getattr(settings, name)]


def _variable(name: str) -> str:
    return f"COMITY_{name.upper()}"


def _problem(name: str, cause: str) -> Problem:
    return Problem((f"{name} ({_variable(name)})",), cause)


def _bad(name: str, cause: str) -> BadInput:
    return BadInput([_problem(name, cause)])
