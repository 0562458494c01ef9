"""`comity topics`"""

from typing import Any

import click

from comity.cli.options import bus_options, pairs
from comity.errors import BadInput


@click.command("topics")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME",
    help="Make this agent's inbox, or print its ACLs.",
)
@click.option(
    "--partitions",
    type=int,
    metavar="N",
    help="Fixed for good when the namespace is made.  [env: COMITY_PARTITIONS; default: 4]",
)
@click.option(
    "--acls", is_flag=True, help="Only print each role's ACLs, as kafka-acls.sh commands."
)
@click.option(
    "--principal",
    "principals",
    multiple=True,
    metavar="ROLE=User:NAME",
    help="With --acls: who has a role, such as opener or agent.NAME.  "
    "[default: User:NAMESPACE.ROLE]",
)
@click.option("--command-config", metavar="FILE", help="With --acls: passed on to kafka-acls.sh.")
@bus_options
def command(
    agents: tuple[str, ...],
    acls: bool,
    principals: tuple[str, ...],
    command_config: str | None,
    **options: Any,
) -> None:
    """Create a namespace's topics, and correct the settings of those that exist."""
    import asyncio

    from comity.bus.acls import acl_script
    from comity.bus.connection import Bus
    from comity.bus.namespace import ensure_inboxes, mend_namespace
    from comity.bus.settings import NamespaceSettings
    from comity_contracts.names import require_agent_name

    settings = NamespaceSettings.given(**options)
    for agent in agents:
        require_agent_name(agent, "--agent")
    if acls:
        holders = pairs("--principal", principals, first=True)
        click.echo(acl_script(settings, agents, holders, command_config))
        return
    if principals or command_config:
        raise BadInput.at(("--principal" if principals else "--command-config",), "needs --acls")
    settings.start_logging(libraries=False)
    bus = Bus(settings)

    async def ensure() -> int:
        async with bus.client() as client:
            layout, notes = await mend_namespace(bus, client, settings)
            for note in notes:
                click.echo(note, err=True)
            await ensure_inboxes(bus, client, agents, layout)
        return layout.partitions

    partitions = asyncio.run(ensure())
    click.echo(f"The namespace '{settings.namespace}' is ready, with {partitions} partitions:")
    for topic in [bus.topics.layout, *bus.topics.configs(), *map(bus.topics.inbox, agents)]:
        click.echo(f"  {topic}")
