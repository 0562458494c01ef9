"""The operator's file of endpoints. No message about it quotes a secret or a URL."""

import os
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field
from yarl import URL

from comity.files.read import read_document
from comity.runtime.network import is_loopback
from comity_contracts.model import Model, validate
from comity_contracts.names import AgentName, is_agent_name
from comity_contracts.numbers import Exact
from comity_contracts.problems import BadInput, Problems

_MAX_ENDPOINTS = 100
_LEAST_KEY_BYTES = 24
_MOST_SECRET_CHARACTERS = 1024
_SECRET_FIELDS = "secret", "secret_env", "secret_file"


class EndpointSettings(Model):
    url: str = Field(repr=False)
    secret: str | None = Field(None, repr=False)
    secret_env: str | None = None
    secret_file: str | None = None
    allow_http: bool = False
    events: list[Literal["agreement", "invitation", "draft"]] = Field(["agreement"], min_length=1)
    agent: AgentName | None = None
    """If set, it gets only that agent's waits, and the agreements of its negotiations."""
    history: bool = False
    """Whether it also gets the agreements from before it was added."""
    concurrency: Annotated[int, Exact(1, 64, whole=True)] = 8
    timeout: Annotated[Decimal, Exact(most=300, positive=True)] = Decimal(15)
    first_retry: Annotated[Decimal, Exact(most=300, positive=True)] = Decimal(1)
    give_up_after: Annotated[Decimal, Exact(0, in_thousands=True)] = Decimal(86_400)


class _File(Model):
    endpoints: dict[str, object] = Field(max_length=_MAX_ENDPOINTS)


@dataclass(frozen=True, slots=True)
class Endpoint:
    name: str
    settings: EndpointSettings
    url: URL = field(repr=False)
    keys: list[bytes] = field(repr=False)
    """More than one while a secret is being replaced."""


def load_endpoints(path: Path) -> list[Endpoint]:
    """Raises `BadInput` with the faults of every endpoint, each with its line."""
    document = read_document(path)
    endpoints, problems = [], Problems()
    listed = document.data.get("endpoints") if isinstance(document.data, dict) else None
    with suppress(BadInput):  # raised once there are too many problems to go on
        with problems.caught():
            validate(_File, document.data)
        for name, given in listed.items() if isinstance(listed, dict) else ():
            with problems.caught("endpoints", name):
                endpoints.append(_endpoint(name, validate(EndpointSettings, given), path.parent))
    if problems or document.slips:
        placed = document.refusal(problems).problems
        raise BadInput([problem._replace(private_cause="") for problem in placed])
    return endpoints


def _endpoint(name: str, settings: EndpointSettings, folder: Path) -> Endpoint:
    problems = Problems()
    if not is_agent_name(name):
        cause = "is not an endpoint's name: use a-z, 0-9, _ and -, starting with a letter or digit"
        problems.add((), cause)
    with problems.caught():
        url = _url(settings)
    with problems.caught():
        keys = _keys(settings, folder)
    problems.raise_any()
    return Endpoint(name, settings, url, keys)


def _url(settings: EndpointSettings) -> URL:
    try:
        url = URL(settings.url.strip())
        host = url.host
    except ValueError:
        raise BadInput.at(("url",), "is not a URL") from None
    if url.scheme not in ("http", "https") or not host or " " in host:
        raise BadInput.at(("url",), "must be https:// and a host, with any path after it")
    if url.scheme == "http" and not (settings.allow_http or is_loopback(host)):
        cause = "would send agreements unencrypted; use https://, or set `allow_http: true`"
        raise BadInput.at(("url",), cause)
    return url


def _keys(settings: EndpointSettings, folder: Path) -> list[bytes]:
    given = [name for name in _SECRET_FIELDS if getattr(settings, name) is not None]
    if len(given) != 1:
        raise BadInput.at((), "needs exactly one of `secret`, `secret_env` and `secret_file`")
    place = (given[0],)
    text = _secret_text(settings, folder)
    try:
        keys = [_key(secret) for secret in text.split()]
    except ValueError:
        keys = []
    if not keys or min(map(len, keys)) < _LEAST_KEY_BYTES or len(text) > _MOST_SECRET_CHARACTERS:
        cause = (
            f"must give whsec_ and then at least {_LEAST_KEY_BYTES} random bytes in base64; "
            "make one with `echo whsec_$(openssl rand -base64 32)`"
        )
        raise BadInput.at(place, cause)
    return keys


def _secret_text(settings: EndpointSettings, folder: Path) -> str:
    if settings.secret_env is not None:
        if settings.secret_env not in os.environ:
            raise BadInput.at(("secret_env",), "names a variable that is not set")
        return os.environ[settings.secret_env]
    if settings.secret_file is not None:
        try:
            path = folder / Path(settings.secret_file).expanduser()
            with path.open(encoding="utf-8-sig") as file:
                return file.read(_MOST_SECRET_CHARACTERS + 1)
        except (OSError, ValueError, RuntimeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not a UTF-8 text file"
            raise BadInput.at(("secret_file",), f"cannot be read: {cause}") from None
    return settings.secret or ""


def _key(secret: str) -> bytes:
    digits = secret.removeprefix("whsec_")
    return b64decode(digits + "=" * (-len(digits) % 4), validate=True)
