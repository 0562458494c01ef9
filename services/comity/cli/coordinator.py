"""`comity coordinator`"""

from functools import partial
from typing import Any

import click

from comity.cli.options import service_options


@click.command("coordinator")
@service_options
def command(**options: Any) -> None:
    """Run one coordinator. Start more to share the work."""
    from comity.coordinator.stage import coordinator
    from comity.processor.settings import ServiceSettings
    from comity.processor.worker import run_service
    from comity.runtime.tasks import run_until_signalled

    settings = ServiceSettings.given(**options).start_logging()
    run_until_signalled(partial(run_service, settings, coordinator(settings)))
