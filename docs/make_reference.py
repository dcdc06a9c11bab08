"""Prints docs/reference.md from the commands' own --help."""

import subprocess
import sys

from pcatool.cli.commands import COMMANDS

print("# Command reference\n\n`make docs` generates this page from `--help`.")
for words in [[], *([command] for command in COMMANDS)]:
    settings = {"COLUMNS": "100", "LANG": "C.UTF-8", "TERM": "dumb"}
    text = subprocess.check_output([sys.executable, "-m", "pcatool", *words, "--help"], env=settings).decode()
    lines = [line.rstrip() for line in text.splitlines()]
    body = "\n".join(lines).strip("\n").replace("\n\n\n", "\n\n")
    print(f"\n## {' '.join(['pcatool', *words])}\n\n```text\n{body}\n```")
