"""The entry point. A subcommand is the `command` of the module of its name, loaded on demand."""

import io
import sys
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from pkgutil import iter_modules

import click

from comity.cli.status import ExitStatus
from comity.errors import BadInput, ComityError, Refused

_NOT_COMMANDS = {"main", "status", "options", "batch", "durations"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = {module.name for module in iter_modules([str(Path(__file__).parent)])}
        return sorted(name.rstrip("_") for name in modules - _NOT_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
        command: click.Command = import_module(f"comity.cli.{module}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack users' characters
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except ComityError as error:
            click.echo(str(error), err=True)
            is_input = isinstance(error, BadInput) or (
                isinstance(error, Refused) and error.code != "busy"
            )
            ctx.exit(ExitStatus.BAD_INPUT if is_input else ExitStatus.FAILURE)
        except Exception as error:
            if isinstance(error, BrokenPipeError) or not _is_from_outside(error):
                raise
            click.echo(str(error) or type(error).__name__, err=True)
            ctx.exit(ExitStatus.FAILURE)


def _is_from_outside(error: Exception) -> bool:
    """A full disk or a failing broker. Naming aiokafka's errors would mean importing it."""
    return isinstance(error, OSError) or type(error).__module__ == "aiokafka.errors"


@click.group("comity", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="comity")
def main() -> None:
    """Negotiate multi-clause deals between agents, in one process or over Apache Kafka.

    Exit status: 0 done, 1 failure, 2 bad input, 3 no deal, 4 a log or
    certificate that does not verify.
    """
