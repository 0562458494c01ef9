"""Settings that a program gives in place of a deal's own."""

from collections.abc import Mapping, Sequence

from comity.files.overrides import with_settings
from comity_contracts.deal import Settings
from comity_contracts.problems import BadInput

OtherSettings = Mapping[str, object] | Settings | Sequence[str]
"""A mapping, the fields that a `Settings` was given, or `KEY=VALUE` texts as `--set` takes."""


def checked_assignments(settings: OtherSettings) -> Sequence[str]:
    """Raises `BadInput`."""
    if isinstance(settings, Settings):
        settings = {name: getattr(settings, name) for name in settings.model_fields_set}
    if isinstance(settings, Mapping):
        try:
            return checked_assignments([f"{key}={value}" for key, value in settings.items()])
        except BadInput as error:
            raise BadInput([each._replace(source="") for each in error.under("settings")]) from None
    assignments = [settings] if isinstance(settings, str) else settings
    if not isinstance(assignments, Sequence) or not all(isinstance(a, str) for a in assignments):
        raise BadInput.at(("settings",), "must be a mapping, such as {'policy': 'maxmin'}")
    with_settings(Settings(), assignments)
    return assignments
