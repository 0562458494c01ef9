"""`comity resolver`"""

from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import click

from comity.cli.options import service_options


@click.command("resolver")
@service_options
@click.option(
    "--skip-lost-input",
    is_flag=True,
    help="Go on past records that were deleted before they were read, and report them.",
)
def command(skip_lost_input: bool, **options: Any) -> None:
    """Run one resolver. Start more to share the work."""
    from comity.processor.settings import ServiceSettings
    from comity.processor.worker import run_service
    from comity.resolver.pool import Pool
    from comity.resolver.stage import resolver
    from comity.runtime.tasks import run_until_signalled

    settings = ServiceSettings.given(**options).start_logging()
    with closing(Pool(settings.search_processes)) as pool:
        service = replace(resolver(settings, pool.submit), skips_lost_input=skip_lost_input)
        run_until_signalled(partial(run_service, settings, service))
