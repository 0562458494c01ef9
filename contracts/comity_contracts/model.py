"""What every contract shares: validation that names the place and the cause."""

from collections.abc import Mapping, Sized
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, ValidationError
from pydantic._internal._model_construction import ModelMetaclass
from pydantic_core import CoreSchema, ErrorDetails

from comity_contracts.limits import MAX_FILE_BYTES
from comity_contracts.problems import MAX_PROBLEMS, BadInput, Path, Problem, nearest_name, quoted


class _RaisesBadInput(ModelMetaclass):
    """Only a direct call comes through here. An `__init__` would slow every nested model too."""

    if not TYPE_CHECKING:  # a checker would take this for each model's signature

        def __call__(cls, /, *arguments: Any, **fields: Any) -> Any:
            try:
                return type.__call__(cls, *arguments, **fields)
            except ValidationError as error:
                refusal = _refusal(cls, error)
            raise refusal


class Model(BaseModel, metaclass=_RaisesBadInput):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,  # ids are text, even when they look like numbers
        hide_input_in_errors=True,  # the input may be a sealed position
        str_max_length=MAX_FILE_BYTES,  # any bound also makes pydantic refuse broken Unicode
        defer_build=True,
    )


class Tolerant(Model):
    """What comity sends. A later release may add fields, and its messages must still read."""

    model_config = ConfigDict(extra="ignore")


class Sealed(str):
    """What a `repr` shows in place of values that must not stray into a log or a traceback."""

    def __repr__(self) -> str:
        return f"<{self}, sealed>"


STOP_AT_FIRST_FAULT = GetPydanticSchema(
    lambda source, handler: cast(CoreSchema, {**handler(source), "fail_fast": True})
)
"""For a list or mapping of large parts. Pydantic would list a million faults, in a gigabyte."""


OPEN_ENDED = GetPydanticSchema(
    lambda source, handler: handler(Annotated[str, Field(examples=list(get_args(source)))])
)
"""For a word in an event. A later release may add to the words, and its events must still read."""


def one_cause(cause: str) -> GetPydanticSchema:
    """For a field with several forms. Pydantic would tell how the value misses each of them."""
    error = {"custom_error_type": "form", "custom_error_message": cause}
    return GetPydanticSchema(lambda source, handler: cast(CoreSchema, {**handler(source), **error}))


def is_unset(value: object) -> bool:
    """For `exclude_if`, on a field that older readers refuse or do without."""
    return value is None


M = TypeVar("M", bound=BaseModel)


def by_type(union: object) -> dict[str, Any]:
    """The models of a union, each under the word in its `type` field."""
    return {model.model_fields["type"].default: model for model in get_args(union)}


def validate(model: type[M], data: object) -> M:
    """`data` as a `model`, or `BadInput` with what is wrong with its shape.

    Of clauses, options, playbooks and positions, only the first faulty one is named.
    """
    try:
        return model.model_validate(data)
    except ValidationError as error:
        refusal = _refusal(model, error)
    raise refusal  # out here it has no context, which would hold the input


def _refusal(model: type[BaseModel], error: ValidationError) -> BadInput:
    details = error.errors(include_url=False)[:MAX_PROBLEMS]
    # A newer version explains every other fault.
    details = [detail for detail in details if detail["loc"] == ("version",)] or details
    return BadInput([_problem(model, detail) for detail in details])


_CAUSES = {
    "missing": "is missing",
    "string_type": "must be text",
    "string_unicode": "is not valid Unicode",
    "dict_type": "must be a mapping",
    "model_type": "must be a mapping",
    "model_attributes_type": "must be a mapping",
    "list_type": "must be a list",
    "tuple_type": "must be a list",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "value_error": "{error}",
    "literal_error": "must be {expected}",
    "too_short": "needs at least {min_length}, but has {actual_length}",
    "too_long": "has {actual_length} entries, and the limit is {max_length}",
    "string_too_long": "is longer than the limit of {max_length} characters",
}


def _problem(model: type[BaseModel], detail: ErrorDetails) -> Problem:
    path, value = detail["loc"], detail["input"]
    if detail["type"] == "extra_forbidden":
        hint = nearest_name(str(path[-1]), _fields_at(model, path[:-1]))
        return Problem(path, f"is not a known field; {hint}")
    template = _CAUSES.get(detail["type"])
    context = detail.get("ctx", {})
    if context.get("actual_length", 0) is None:  # pydantic stops counting at the limit
        context["actual_length"] = len(value) if isinstance(value, Sized) else "too many"
    cause = template.format_map(context) if template else detail["msg"]
    if value is None:
        return Problem(path, f"is empty, and {cause}")
    return Problem(path, cause, f"{quoted(value)} {cause}" if isinstance(value, str) else "")


def _fields_at(model: type[BaseModel], path: Path) -> Mapping[str, object]:
    """The fields of the model that lies at `path`. Keys and indexes on the way are passed over."""
    fields = model.model_fields
    for step in path:
        if step in fields and (inner := _model_within(fields[str(step)].annotation)):
            fields = inner.model_fields
    return fields


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)
