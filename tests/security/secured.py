"""A real broker that wants TLS and SASL, and allows only what an ACL grants."""

import json
import shlex
import time
from base64 import urlsafe_b64encode
from contextlib import contextmanager

import trustme
from click.testing import CliRunner
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)
from cryptography.hazmat.primitives import serialization

from comity.bus.topics import Topics
from comity.cli.main import main
from comity.local.broker import LocalBroker, free_port
from tests.rig.brokers import SMALL_JVM
from tests.rig.processes import wait_until

NAMESPACE = "deals"
TOPICS = Topics(NAMESPACE)
AGENTS = ["buyer", "vendor", "buyer-b"]
ROLES = [
    *("coordinator", "resolver", "opener", "reader", "operator", "gateway", "stranger"),
    *(f"agent.{name}" for name in AGENTS),
]
WAYS = ["SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN", "OAUTHBEARER", "mutual TLS"]

ELSEWHERE = "127.1"
"""This machine, spelled so that comity takes it for another."""

_MODULES = "org.apache.kafka.common.security"
_RESOURCES = {
    "--topic": ResourceType.TOPIC,
    "--group": ResourceType.GROUP,
    "--transactional-id": ResourceType.TRANSACTIONAL_ID,
}


def user(role):
    return f"{NAMESPACE}.{role}"


def password(role):
    return f"hush-{role.replace('.', '-')}-4471"


def token(role, lifetime_s=3600):
    """An unsigned JWT, which Kafka's built-in validator takes."""
    now = int(time.time())
    claims = {"sub": user(role), "iat": now - 7200, "exp": now + lifetime_s}
    parts = [urlsafe_b64encode(json.dumps(each).encode()) for each in ({"alg": "none"}, claims)]
    return "".join(f"{part.decode().rstrip('=')}." for part in parts)


def key_pem(certificate, secret=None):
    """As PKCS #8, the form that Kafka reads."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    encryption = (
        serialization.BestAvailableEncryption(secret.encode())
        if secret
        else serialization.NoEncryption()
    )
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )


def printed_acls(*arguments):
    """The words of each command that `comity topics --acls` prints."""
    result = CliRunner().invoke(main, ["topics", "--acls", *arguments])
    assert result.exit_code == 0, result.output
    lines = [shlex.split(line, comments=True) for line in result.stdout.splitlines()]
    return [words for words in lines if words]


def bindings(command):
    """What the command asks for. Kafka's own tool needs seconds for each."""
    words = [word for word in command[1:] if word != "--add"]
    options = list(zip(words[::2], words[1::2], strict=True))
    given = dict(options)
    operation = given["--operation"].replace("Configs", "_Configs").upper()
    return [
        AclBinding(
            _RESOURCES[option],
            name,
            ResourcePatternType[given["--resource-pattern-type"].upper()],
            given["--allow-principal"],
            "*",
            AclOperation[operation],
            AclPermissionType.ALLOW,
        )
        for option, name in options
        if option in _RESOURCES
    ]


class Secured:
    """Its listeners: `open` for the test's own eyes, `sasl` over TLS, `mutual` and `clear`.

    `relayed` and `misnamed` send their clients on to other names for this machine, and `astray`
    sends them to a port of ours where nothing listens.
    """

    def __init__(self, folder):
        self.folder, self.authority = folder, trustme.CA()
        self.ca_file = self.file("ca.pem", self.authority.cert_pem.bytes())
        protocols = {
            "open": "PLAINTEXT",
            "sasl": "SASL_SSL",
            "mutual": "SSL",
            "clear": "SASL_PLAINTEXT",
            "relayed": "SASL_PLAINTEXT",
            "misnamed": "SASL_SSL",
            "astray": "PLAINTEXT",
        }
        self.ports = {name: free_port() for name in protocols}
        self.at = {name: f"127.0.0.1:{port}" for name, port in self.ports.items()}
        self.nowhere = f"127.0.0.1:{free_port()}"
        advertised = self.at | {
            "relayed": f"{ELSEWHERE}:{self.ports['relayed']}",
            "misnamed": f"localhost:{self.ports['misnamed']}",
            "astray": self.nowhere,
        }
        controller = f"127.0.0.1:{free_port()}"
        own = self.authority.issue_cert("127.0.0.1")
        keystore = self.file("broker.pem", key_pem(own) + own.cert_chain_pems[0].bytes())
        users = " ".join(f'user_{user(role)}="{password(role)}"' for role in ROLES)
        modules = {
            "plain": f"plain.PlainLoginModule required {users}",
            "scram-sha-256": "scram.ScramLoginModule required",
            "scram-sha-512": "scram.ScramLoginModule required",
            "oauthbearer": "oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker"',
        }
        properties = {
            "listeners": _listed(self.at | {"controller": controller}, "://"),
            "advertised.listeners": _listed(advertised, "://"),
            "listener.security.protocol.map": _listed(protocols | {"controller": "PLAINTEXT"}, ":"),
            "inter.broker.listener.name": "OPEN",
            "controller.quorum.voters": f"1@{controller}",
            "num.network.threads": "1",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(keystore),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(self.ca_file),
            "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]+).*$/$1/",
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl.sasl.enabled.mechanisms": ",".join(modules).upper(),
        }
        for name, protocol in protocols.items():
            for mechanism in modules if protocol.startswith("SASL") else ():
                setting = f"listener.name.{name}.{mechanism}.sasl.jaas.config"
                properties[setting] = f"{_MODULES}.{modules[mechanism]};"
        scram = [
            f"--add-scram=SCRAM-SHA-{bits}=[name={user(role)},password={password(role)}]"
            for role in ROLES
            for bits in (256, 512)
        ]
        self.broker = LocalBroker(
            self.ports["open"],
            properties=properties,
            format_args=scram,
            java_options=SMALL_JVM,
        )

    def file(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def settings(self, role, way="SCRAM-SHA-512"):
        """Comity's settings for a role."""
        common = {"kafka": self.at["sasl"], "namespace": NAMESPACE, "tls_ca_file": self.ca_file}
        if way == "mutual TLS":
            own = self.authority.issue_cert("client.example", common_name=user(role))
            return common | {
                "kafka": self.at["mutual"],
                "tls_cert_file": self.file(f"{role}.pem", own.cert_chain_pems[0].bytes()),
                "tls_key_file": self.file(f"{role}.key", key_pem(own, password(role))),
                "tls_key_password_file": self.file(f"{role}.pass", password(role)),
            }
        common["sasl_mechanism"] = way
        if way == "OAUTHBEARER":
            common["sasl_extensions"] = "logicalCluster=lkc-1"
            return common | {"sasl_token_file": self.file(f"{role}.jwt", token(role) + "\n")}
        common["sasl_username"] = user(role)
        if way == "PLAIN":
            return common | {"sasl_password": password(role)}
        saved_on_windows = f"\ufeff{password(role)}\r\n"
        return common | {"sasl_password_file": self.file(f"{role}.txt", saved_on_windows)}

    def librdkafka(self, role):
        return {
            "bootstrap.servers": self.at["sasl"],
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(self.ca_file),
            "sasl.mechanism": "PLAIN",
            "sasl.username": user(role),
            "sasl.password": password(role),
            "log_level": 0,
        }

    def grant(self, wanted):
        for done in self.admin.create_acls(wanted).values():
            done.result()
        wait_until(lambda: self.acls().issuperset(wanted), "the ACLs to take effect")

    def acls(self, principal=None):
        anything = ResourceType.ANY, None, ResourcePatternType.ANY
        every = AclBindingFilter(
            *anything, principal, None, AclOperation.ANY, AclPermissionType.ANY
        )
        return set(self.admin.describe_acls(every).result())


def _listed(by_listener, separator):
    return ",".join(f"{name.upper()}{separator}{value}" for name, value in by_listener.items())


@contextmanager
def secured_broker(folder):
    secured = Secured(folder)
    with secured.broker:
        secured.admin = AdminClient({"bootstrap.servers": secured.at["open"], "log_level": 0})
        commands = printed_acls("--namespace", NAMESPACE, *[f"--agent={name}" for name in AGENTS])
        secured.grant([each for command in commands for each in bindings(command)])
        yield secured
