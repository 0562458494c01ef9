"""How to reach a gateway, and whether a program is to use one in place of Kafka."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, model_validator

from comity.bus.settings import BusSettings, LogSettings
from comity.errors import BadInput
from comity.runtime.network import is_loopback


def _url(text: str) -> str:
    """The error quotes nothing, as a link that was pasted here holds a token."""
    url, cause = text.strip(), "must be a gateway's address, such as https://deals.example.com"
    try:
        is_sound = (
            re.fullmatch(r"(?i)https?://[^\s/?#@]+(/[^\s?#]*)?", url) and urlsplit(url).port != 0
        )
    except ValueError:
        is_sound = False
    if not (is_sound and urlsplit(url).hostname):
        raise ValueError(f"{cause}, with no user, query or `#token=`")
    return url.rstrip("/").removesuffix("/v1")


def _token(given: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", text := given.get_secret_value().strip()):
        raise ValueError("must be one word of plain ASCII, as `comity token` prints it")
    return SecretStr(text)


class GatewayAccess(LogSettings):
    gateway: Annotated[str, AfterValidator(_url)]
    token: Annotated[SecretStr, AfterValidator(_token)]
    token_allow_cleartext: bool = False

    @model_validator(mode="after")
    def _keeps_token_secret(self) -> Self:
        if not (self.is_encrypted or self.is_local or self.token_allow_cleartext):
            raise ValueError(
                f"{self.gateway} would be sent the token and playbooks unencrypted; use https://, "
                "or on a network that you trust, set COMITY_TOKEN_ALLOW_CLEARTEXT=true"
            )
        return self

    @property
    def is_encrypted(self) -> bool:
        return urlsplit(self.gateway).scheme == "https"

    @property
    def is_local(self) -> bool:
        return is_loopback(urlsplit(self.gateway).hostname or "")


def connection_settings(
    keywords: Mapping[str, Any], *, is_in_memory: bool = False
) -> BusSettings | GatewayAccess:
    """Keywords choose between Kafka and a gateway. If none does, `COMITY_GATEWAY` does."""
    given = {name: value for name, value in keywords.items() if value is not None}
    named = [name for name in given if name not in LogSettings.model_fields]
    if is_in_memory and named:
        raise BadInput.at((named[0],), "has no use with a `bus` in memory; give only one of them")
    for_gateway = [name for name in named if name in GatewayAccess.model_fields]
    for_kafka = [name for name in named if name in BusSettings.model_fields]
    if for_gateway and for_kafka:
        cause = f"is for Kafka, and `{for_gateway[0]}` is for a gateway; give only one of them"
        raise BadInput.at((for_kafka[0],), cause)
    if for_gateway or (not (for_kafka or is_in_memory) and os.environ.get("COMITY_GATEWAY")):
        return GatewayAccess.given(**given)
    return BusSettings.given(**given)
