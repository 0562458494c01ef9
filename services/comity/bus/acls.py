"""The least that each role needs of Kafka, and the commands that grant it."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from comity.bus.settings import BusSettings
from comity.bus.topics import Topics
from comity_contracts.problems import BadInput, nearest_name, quoted

Resource = Literal["topic", "group", "transactional-id"]


class Prefix(str):
    """Every name that starts so. A plain `str` is that one name."""


class Acl(NamedTuple):
    """Read and Write each bring Describe with them."""

    operation: str
    resource: Resource
    name: str


def roles(topics: Topics, agents: Iterable[str]) -> dict[str, list[Acl]]:
    return {
        "coordinator": _coordinator(topics),
        "resolver": _resolver(topics),
        "opener": _opener(topics),
        **{f"agent.{name}": _agent(topics, name) for name in agents},
        "reader": _reader(topics),
        "operator": _operator(topics),
        "gateway": _gateway(topics),
    }


def _coordinator(topics: Topics) -> list[Acl]:
    """It writes ticks to `proposals`."""
    both = [topics.proposals, topics.closed_ids]
    writes = [topics.receipts, topics.resolutions, *both]
    return _service(topics, "coordinator", [topics.openings, topics.handbacks, *both], writes)


def _resolver(topics: Topics) -> list[Acl]:
    return _service(topics, "resolver", [topics.resolutions], [topics.agreements, topics.handbacks])


def _service(topics: Topics, name: str, reads: list[str], writes: list[str]) -> list[Acl]:
    """As it starts, a service checks how every topic of the namespace is set up."""
    inboxes, state = Prefix(topics.inbox("")), topics.state(name)
    reads = [topics.layout, *reads, state]
    writes = [*writes, topics.journal, topics.dead_letters, state, inboxes]
    return [
        *_on_topics("Read", *reads),
        *_on_topics("Write", *writes),
        *_on_topics("Describe", *[t for t in topics.configs() if t not in reads + writes]),
        *_on_topics("DescribeConfigs", *topics.configs(), inboxes),
        Acl("Read", "group", topics.service_group(name)),
        Acl("Write", "transactional-id", Prefix(topics.transactional_id(name, 0)[:-1])),
    ]


def _opener(topics: Topics) -> list[Acl]:
    return [
        *_on_topics("Read", topics.layout, topics.receipts, topics.agreements),
        *_on_topics("Write", topics.openings),
    ]


def _agent(topics: Topics, name: str) -> list[Acl]:
    """It makes the topic of its named mandates when it first needs it."""
    mandates = topics.mandate(name)
    return [
        *_on_topics("Read", topics.inbox(name), mandates),
        *_on_topics("Write", topics.proposals, mandates),
        *_on_topics("Create", mandates),
        *_on_topics("DescribeConfigs", mandates),
        Acl("Read", "group", topics.agent_group(name)),
    ]


def _reader(topics: Topics) -> list[Acl]:
    return [
        *_on_topics("Read", topics.layout, topics.agreements),
        Acl("Read", "group", Prefix(f"{topics.namespace}.reader")),
    ]


def _operator(topics: Topics) -> list[Acl]:
    """`comity run --kafka` plays its agents under names that start with `run-`."""
    inboxes, gateways = Prefix(topics.inbox("")), Prefix(f"{topics.namespace}.gateway")
    every_topic = topics.layout, *topics.configs(), inboxes
    made_by_others = gateways, Prefix(topics.mandate(""))
    return [
        *_opener(topics),
        *_on_topics("Read", topics.journal, topics.dead_letters, Prefix(topics.inbox("run-"))),
        *_on_topics("Write", topics.layout, topics.proposals),
        *_on_topics("Create", *every_topic),
        *_on_topics("Describe", *every_topic, *made_by_others),
        *_on_topics("AlterConfigs", *every_topic, *made_by_others),  # which brings DescribeConfigs
        *_on_topics("Delete", inboxes),
        Acl("Read", "group", Prefix(topics.agent_group("run-"))),
        Acl("Read", "group", Prefix(f"{topics.namespace}.operator")),
        Acl("Describe", "group", topics.service_group("coordinator")),
        Acl("Describe", "group", topics.service_group("resolver")),
    ]


def _gateway(topics: Topics) -> list[Acl]:
    inboxes, own = Prefix(topics.inbox("")), Prefix(f"{topics.namespace}.gateway")
    return [
        *_opener(topics),
        *_on_topics("Read", topics.journal, inboxes, own),
        *_on_topics("Write", topics.proposals, topics.dead_letters, own),
        *_on_topics("Create", inboxes, own),
        *_on_topics("DescribeConfigs", own),
        Acl("Read", "group", own),
    ]


def _on_topics(operation: str, *names: str) -> list[Acl]:
    return [Acl(operation, "topic", name) for name in names]


def acl_script(
    settings: BusSettings,
    agents: Iterable[str],
    principals: Mapping[str, str],
    command_config: str | None,
) -> str:
    """For a POSIX shell, a command to a line."""
    by_role = roles(Topics(settings.namespace), agents)
    for role, principal in principals.items():
        if role not in by_role:
            cause = f"{quoted(role)} is not a role; {nearest_name(role, by_role)}"
            raise BadInput.at(("--principal",), cause)
        if not (re.fullmatch(r"\w+:(?!\*\s*$).+", principal) and principal.isprintable()):
            cause = f"{quoted(principal)} must name one principal, such as User:acme"
            raise BadInput.at(("--principal",), cause)
    tool = ["kafka-acls.sh", "--bootstrap-server", settings.kafka]
    if command_config:
        tool += ["--command-config", command_config]
    sections = []
    for role, acls in by_role.items():
        principal = principals.get(role, f"User:{settings.namespace}.{role}")
        add = [*tool, "--add", "--allow-principal", principal]
        commands = [shlex.join([*add, *arguments]) for arguments in _arguments(acls)]
        sections.append("\n".join([f"# {role}", *commands]))
    return "\n\n".join(sections)


def _arguments(acls: list[Acl]) -> Iterator[list[str]]:
    """One command takes many resources, but only one kind of pattern."""
    resources: dict[tuple[str, str], list[str]] = {}
    for operation, resource, name in acls:
        pattern = "prefixed" if isinstance(name, Prefix) else "literal"
        resources.setdefault((operation, pattern), []).extend([f"--{resource}", name])
    for (operation, pattern), named in resources.items():
        yield ["--operation", operation, "--resource-pattern-type", pattern, *named]
