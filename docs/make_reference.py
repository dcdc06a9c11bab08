"""Prints docs/reference.md from the commands' own help. Each option stands once."""

import typer.main

from pcatool.cli.app import application, listed_options
from pcatool.cli.commands import COMMANDS

commands = typer.main.get_command(application()).commands
users = {}
print("# Commands\n\n`make docs` generates this page from `--help`. `-h` shows only the usual options.")
for name in COMMANDS:
    summary, _, rest = commands[name].help.replace("\b\n", "").partition("\n\n")
    print(f"\n## {name}\n\n{summary}\n\n```text\n{rest.strip()}\n```")
    for section, spelling, text in listed_options(commands[name].params, name):
        users.setdefault(section, {}).setdefault((spelling, text.removesuffix(" Required.")), []).append(name)
for section, options in users.items():
    print(f"\n## {section}\n\n| Option | Does | In |\n|---|---|---|")
    for (spelling, text), names in options.items():
        lacking = [name for name in COMMANDS if name not in names]
        where = ", ".join(names) if len(names) <= len(lacking) else "all" + f" but {', '.join(lacking)}" * bool(lacking)
        print(f"| `{spelling}` | {text} | {where} |")
