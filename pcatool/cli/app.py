"""The Typer application. Parsing gives a job, which runs outside Typer's handling of exceptions."""

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from importlib import import_module
from typing import Annotated, Any

import typer

import pcatool
from pcatool.cli.options import OPTIONS
from pcatool.errors import UsageError

COMMANDS = ("fit", "transform", "reconstruct", "show", "columns", "plot", "outliers", "merge", "impute")
Job = Callable[[], int | None]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pcatool {pcatool.__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Exact, fast principal component analysis of tables.

    \b
    Examples:
      pcatool fit data.csv -k 2 > scores.csv
      pcatool fit data.csv --scale --save-model model.json --report report.html
      pcatool transform new.csv -m model.json -o scores.parquet
    """


def application(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=len(commands) > 1,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
    )
    app.callback()(_top)
    for name in commands:
        app.command(name)(_flattened(getattr(import_module(f"pcatool.cli.{name}"), name)))
    return app


def parse(arguments: Sequence[str]) -> Job | int:
    """The job to run, or the exit code if parsing was all there was to do."""
    is_plain_call = bool(arguments) and arguments[0] in COMMANDS and "_PCATOOL_COMPLETE" not in os.environ
    # Building a command takes milliseconds, so only the one that is called is built.
    command = typer.main.get_command(application(arguments[:1] if is_plain_call else COMMANDS))
    try:
        job: Job | int = command.main(list(arguments) or ["--help"], "pcatool", standalone_mode=False)
    except typer.TyperException as error:
        message = getattr(error, "format_message", error.__str__)().rstrip(".")
        where = f"pcatool {arguments[0]}" if is_plain_call else "pcatool"
        raise UsageError(message[:1].lower() + message[1:], f"see `{where} --help`") from None
    except SystemExit as stop:
        return int(stop.code or 0)
    return job if arguments else UsageError.exit_code


def _flattened(command: Callable[..., int | None]) -> Callable[..., Job]:
    """Present each field of a command's settings as an option; a plain parameter is one option."""
    groups: dict[str, Any] = {}
    defaults: dict[str, object] = {}
    own: dict[str, object] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            defaults |= {
                field.name: None if field.default == () else field.default for field in fields(groups[name])
            }
        else:
            defaults[name] = parameter.default
            own[name] = (
                parameter.annotation if hasattr(parameter.annotation, "__metadata__") else OPTIONS[name]
            )

    def bind(**given: Any) -> Job:
        settings = {
            name: group(
                **{field.name: given[field.name] for field in fields(group) if given[field.name] is not None}
            )
            for name, group in groups.items()
        }
        return partial(command, **settings, **{name: given[name] for name in own})

    order = list(OPTIONS)
    annotations = {name: own.get(name) or OPTIONS[name] for name in defaults} | {"debug": OPTIONS["debug"]}
    parameters = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=defaults.get(name, False), annotation=annotation
        )
        for name, annotation in sorted(
            annotations.items(), key=lambda item: order.index(item[0]) if item[0] in order else -1
        )
    ]
    bind.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    bind.__annotations__, bind.__doc__ = annotations, command.__doc__
    return bind
