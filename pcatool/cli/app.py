"""The Typer application. Parsing gives a job, which runs outside Typer's handling of exceptions."""

import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

import pcatool
from pcatool.cli.commands import COMMANDS, Job
from pcatool.cli.options import OPTIONS, UNLISTED, USUAL
from pcatool.errors import UsageError
from pcatool.settings import STEP_OPTIONS

_OPTION_WIDTH = 21


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pcatool {pcatool.__version__}")
        if not find_spec("pcatool.io.formats.text._decimal_loop"):
            print("It was installed without a C compiler or Python's headers, so it reads text more slowly.")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Exact, fast principal component analysis of tables.

    \b
    Examples:
      pcatool fit data.csv -k 2 > scores.csv
      pcatool fit data.csv --scale --save-model model.json --report report.html
      pcatool transform new.csv -m model.json -o scores.parquet
    """


def listed_options(parameters: Sequence[Any], command: str) -> Iterator[tuple[str, str, str]]:
    """The section, spelling and description of each."""
    for parameter in parameters:
        if isinstance(parameter, TyperArgument):
            yield "Arguments", parameter.metavar or "", parameter.help or ""
        elif parameter.name not in UNLISTED.get(command, ()):
            names = "/".join([", ".join(sorted(parameter.opts, key=len)), *parameter.secondary_opts])
            spelling = f"{names} {parameter.metavar or ''}".rstrip()
            yield (
                parameter.rich_help_panel or "Other options",
                spelling,
                parameter.help + " Required." * parameter.required,
            )


class _Help:
    """One line for each option, in sections. Typer's own boxes leave too little room for the descriptions."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, command in getattr(ctx.command, "commands", {}).items():
            sections.setdefault("Commands", []).append((name, command.help.splitlines()[0]))
        usual = USUAL.get(ctx.command.name, "").split() if ctx.meta.get("is_brief") else []
        shown = [parameter for parameter in ctx.command.get_params(ctx) if not usual or parameter.name in usual]
        for section, spelling, text in listed_options(shown, ctx.command.name):
            section = "What most runs need (--help shows all the options)" if usual else section
            sections.setdefault(section, []).append((spelling.ljust(_OPTION_WIDTH), text))
        for section, rows in sections.items():
            with formatter.section(typer.style(section, bold=True)):
                formatter.write_dl(rows)


class _Command(_Help, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer hands on each option's values, but not how the options followed each other."""
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        ctx.meta["typed"] = [option.name for option in typed if option.name in STEP_OPTIONS]
        ctx.meta["is_brief"] = "--help" not in args
        return super().parse_args(ctx, args)


def application(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=type("Group", (_Help, TyperGroup), {}),
        add_completion=len(commands) > 1,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_top)
    for name in commands:
        command = getattr(import_module(f"pcatool.cli.commands.{name}"), name)
        app.command(name, cls=_Command)(_flattened(command))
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
    own: dict[str, object] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
        else:
            own[name] = parameter.default
    grouped = {field.name: field.default for group in groups.values() for field in fields(group)}
    defaults = {name: None if value == () else value for name, value in grouped.items()} | own | {"debug": False}

    def bind(context: typer.Context, **given: Any) -> Job:
        given["typed"] = context.meta["typed"] or None
        chosen = {name: value for name, value in given.items() if value is not None}
        settings = {
            name: group(**{field.name: chosen[field.name] for field in fields(group) if field.name in chosen})
            for name, group in groups.items()
        }
        return partial(command, **settings, **{name: given[name] for name in own})

    annotations = {name: annotation for name, annotation in OPTIONS.items() if name in defaults}
    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=defaults[name], annotation=annotation)
        for name, annotation in annotations.items()
    ]
    parameters.append(inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context))
    bind.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    bind.__annotations__ = annotations | {"context": typer.Context}
    bind.__doc__ = command.__doc__
    return bind
