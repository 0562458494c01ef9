"""How to reach Kafka. Each setting also comes from the variable `COMITY_<NAME>`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from comity.bus.topics import ESSENTIAL
from comity.runtime.logs import log_to_stderr
from comity_contracts.problems import BadInput, Problem

_ADDRESS = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:([0-9]{1,5}))?")
_RESERVED = re.compile(r"\.(gateway|operator|reader|(inbox|agent|coordinator|resolver)(?=\.|$))")


def _addresses(text: str) -> str:
    addresses = [address.strip() for address in text.split(",")]
    for address in addresses:
        match = _ADDRESS.fullmatch(address)
        if not match or not 0 < int(match[3] or 1) < 2**16:
            raise ValueError("must be HOST:PORT, or several of them with commas between")
    return ",".join(addresses)


def _namespace(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise ValueError("must be up to 100 letters, digits, dots, dashes and underscores")
    if part := _RESERVED.search(name):
        raise ValueError(f"cannot hold '{part[0]}', or another namespace's ACLs would cover it")
    return name


def _pairs(given: object) -> object:
    """`KEY=VALUE,…` from a variable. The error quotes nothing, as a value may be a secret."""
    if not isinstance(given, str):
        return given
    parts = [each.partition("=") for each in given.split(",")]
    pairs = {key.strip(): value.strip() for key, equals, value in parts if equals and key.strip()}
    if len(pairs) < len(parts):
        raise ValueError("must be KEY=VALUE, or several with commas between, and each key once")
    return pairs


def _extensions(pairs: dict[str, str]) -> dict[str, str]:
    """What RFC 7628 allows. Anything else would break the message that carries the token."""
    for key, value in pairs.items():
        if key == "auth" or not (re.fullmatch("[A-Za-z]+", key) and re.fullmatch("[ -~]+", value)):
            raise ValueError("needs keys of letters, other than auth, and values in plain ASCII")
    return pairs


def _overrides(pairs: dict[str, str]) -> dict[str, str]:
    if essential := sorted(ESSENTIAL.intersection(pairs)):
        raise ValueError(f"cannot change {essential[0]}, as comity's guarantees rest on it")
    return pairs


Pairs = Annotated[dict[str, str], NoDecode, BeforeValidator(_pairs)]
Level = Literal["debug", "info", "warning", "error"]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]


class LogSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="COMITY_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    log_level: Annotated[Level, BeforeValidator(str.lower)] = "info"
    log_format: Literal["auto", "text", "json"] = "auto"

    def start_logging(self, *, libraries: bool = True) -> Self:
        """For comity's own commands. A program that embeds an agent sets up its own."""
        log_to_stderr(self.log_level, self.log_format, libraries=libraries)
        return self

    @classmethod
    def given(cls, **values: Any) -> Self:
        """Settings from arguments, and from the environment where an argument is `None`."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            problems = []
            for detail in error.errors():
                name = "".join(map(str, detail["loc"][:1]))
                place = (f"{name} (COMITY_{name.upper()})",) if name else ()
                cause = "is missing" if detail["type"] == "missing" else detail["msg"]
                problems.append(Problem(place, cause.removeprefix("Value error, ")))
            raise BadInput(problems) from None


class BusSettings(LogSettings):
    kafka: Annotated[str, AfterValidator(_addresses)] = "localhost:9092"
    namespace: Annotated[str, AfterValidator(_namespace)] = "comity"

    tls: bool | None = None
    """Unset, it is on if any of the TLS files is given."""
    tls_ca_file: Path | None = None
    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None
    tls_key_password_file: Path | None = None

    sasl_mechanism: Annotated[Mechanism, BeforeValidator(str.upper)] | None = None
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    sasl_password_file: Path | None = None
    sasl_token_file: Path | None = None
    sasl_extensions: Annotated[Pairs, AfterValidator(_extensions)] = {}
    sasl_allow_cleartext: bool = False

    topic_config: Annotated[Pairs, AfterValidator(_overrides)] = {}
    """Settings for every topic, in place of comity's. An empty one is left to the cluster."""


class NamespaceSettings(BusSettings):
    """What goes into making a namespace. The first two cannot change afterwards."""

    partitions: int | None = Field(None, ge=1, le=1000)
    max_record_bytes: int | None = Field(None, ge=64 * 2**10, le=64 * 2**20)
