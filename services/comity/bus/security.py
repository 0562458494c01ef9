"""TLS and SASL, the same for every client."""

import ssl
from pathlib import Path
from typing import Any

from aiokafka.abc import AbstractTokenProvider

from comity.bus.settings import BusSettings
from comity.errors import BadInput


class _TokenFile(AbstractTokenProvider):  # type: ignore[misc]
    """Read for each connection, so that whatever renews the token need not tell us."""

    def __init__(self, path: Path) -> None:
        self._path = path

    async def token(self) -> str:
        return self._path.read_text().strip()


def security_options(settings: BusSettings) -> dict[str, Any]:
    """Keyword arguments for any aiokafka client."""
    context = _tls_context(settings)
    options: dict[str, Any] = {"ssl_context": context}
    if settings.sasl_mechanism is None:
        return {**options, "security_protocol": "SSL" if context else "PLAINTEXT"}
    options["security_protocol"] = "SASL_SSL" if context else "SASL_PLAINTEXT"
    options["sasl_mechanism"] = settings.sasl_mechanism
    if settings.sasl_mechanism == "OAUTHBEARER":
        if settings.sasl_token_file is None:
            raise BadInput.at(("COMITY_SASL_TOKEN_FILE",), "is needed for OAUTHBEARER")
        return {**options, "sasl_oauth_token_provider": _TokenFile(settings.sasl_token_file)}
    if settings.sasl_username is None or settings.sasl_password is None:
        raise BadInput.at((), "SASL needs COMITY_SASL_USERNAME and COMITY_SASL_PASSWORD")
    options["sasl_plain_username"] = settings.sasl_username
    options["sasl_plain_password"] = settings.sasl_password.get_secret_value()
    return options


def _tls_context(settings: BusSettings) -> ssl.SSLContext | None:
    if not (settings.tls or settings.tls_ca_file or settings.tls_cert_file):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca_file)
        if settings.tls_cert_file:
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file)
    except OSError as error:
        raise BadInput.at((), f"cannot load the TLS files: {error}") from None
    return context
