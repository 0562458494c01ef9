"""Structured logs. They hold ids, counts and fixed words, and never a value from a playbook."""

import logging
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

_LIBRARIES = ("aiokafka", "faust", "mode", "a2a", "mcp")

_plain = structlog.processors.KeyValueRenderer(key_order=["event"])
_render: Processor = _plain


def _rendered(logger: WrappedLogger, method: str, event: EventDict) -> object:
    return _render(logger, method, event)


def get_logger(name: str) -> structlog.stdlib.BoundLogger:
    """Writes through `logging`, so a program that embeds an agent stays in charge of its logs."""
    processors = [structlog.stdlib.filter_by_level, _rendered]
    return structlog.stdlib.BoundLogger(logging.getLogger(name), processors, {})  # type: ignore[arg-type]


def log_to_stderr(level: str, style: str, *, libraries: bool) -> None:
    """For comity's own processes: lines for people on a terminal, and JSON anywhere else."""
    global _render
    _render = structlog.stdlib.ProcessorFormatter.wrap_for_formatter
    for_people = style == "text" or (style == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.processors.TimeStamper("iso"),
                _without_exception_text,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), repr_native_str=True)
                if for_people
                else structlog.processors.JSONRenderer(),
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("comity").setLevel(level.upper())
    for library in _LIBRARIES:  # below this they log whole requests, with playbooks and passwords
        logging.getLogger(library).setLevel(logging.ERROR if libraries else logging.CRITICAL)


def _without_exception_text(logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
    if isinstance(info := event.pop("exc_info", None), tuple) and info[1] is not None:
        event["error"] = whereabouts(info[1])
    if event.get("logger") == "asyncio":  # its further lines quote the exception
        event["event"] = str(event["event"]).partition("\n")[0]
    return event


def whereabouts(error: BaseException) -> str:
    """An exception's type and place. Its text is left out, as it may quote a playbook."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames[::-1])
    return f"{type(error).__name__} at {places}"
