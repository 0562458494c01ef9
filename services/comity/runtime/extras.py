"""Parts of comity that need an optional extra."""

from importlib import import_module
from types import ModuleType

from comity.errors import Refused


def import_with_extra(module: str, extra: str) -> ModuleType:
    """`extra` is also the name of the package that it installs."""
    try:
        import_module(extra)
    except ModuleNotFoundError:
        raise Refused("not_installed", how_to_install(extra)) from None
    return import_module(module)


def how_to_install(extra: str) -> str:
    way_out = f'run `pip install ".[{extra}]"` in comity\'s folder'
    return f"this needs comity's extra `{extra}`, which is not installed; {way_out}"
