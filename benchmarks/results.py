"""Printing results as Markdown tables, and noting the targets that they miss."""

missed = []


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def target(met, text):
    if not met:
        missed.append(text)
