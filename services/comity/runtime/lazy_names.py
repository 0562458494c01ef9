"""A package's names, each loaded on first use, so that a command pays only for what it runs."""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module


def load_on_first_use(package: str, names_by_module: Mapping[str, Sequence[str]]) -> None:
    modules = {name: module for module, names in names_by_module.items() for name in names}
    namespace = vars(sys.modules[package])

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return namespace.setdefault(name, getattr(import_module(modules[name]), name))

    namespace.update(__all__=sorted(modules), __getattr__=load, __dir__=lambda: sorted(modules))
