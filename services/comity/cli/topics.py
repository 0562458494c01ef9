"""`comity topics`"""

from typing import Any

import click

from comity.cli.options import bus_options


@click.command("topics")
@click.option("--agent", "agents", multiple=True, metavar="NAME", help="Make this agent's inbox.")
@click.option(
    "--partitions",
    type=int,
    metavar="N",
    help="Fixed for good when the namespace is made.  [env: COMITY_PARTITIONS; default: 4]",
)
@bus_options
def command(agents: tuple[str, ...], **options: Any) -> None:
    """Create a namespace's topics, or check that they are set up as they must be."""
    import asyncio

    from comity.bus.connection import Bus
    from comity.bus.namespace import ensure_inboxes, ensure_namespace
    from comity.bus.settings import NamespaceSettings
    from comity_contracts.names import require_agent_name

    settings = NamespaceSettings.given(**options)
    settings.start_logging(libraries=False)
    for agent in agents:
        require_agent_name(agent, "--agent")
    bus = Bus(settings)

    async def ensure() -> int:
        async with bus.client() as client:
            layout = await ensure_namespace(bus, client, settings)
            await ensure_inboxes(bus, client, agents, layout)
        return layout.partitions

    partitions = asyncio.run(ensure())
    click.echo(f"The namespace '{settings.namespace}' is ready, with {partitions} partitions:")
    for topic in [bus.topics.layout, *bus.topics.configs(), *map(bus.topics.inbox, agents)]:
        click.echo(f"  {topic}")
