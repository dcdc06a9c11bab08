import sys

from pcatool.settings import Reading, Running, Selection, Verbosity


def columns(
    *,
    inputs: list[str] | None = None,
    selection: Selection,
    transpose: bool = False,
    reading: Reading,
    running: Running,
    verbosity: Verbosity,
) -> None:
    """Show how a table is read, and each column's role and range.

    \b
    Examples:
      pcatool columns export.csv
      pcatool columns book.xlsx --sheet Results --json
    """
    from pcatool.cli.run import Run, request_for
    from pcatool.report.terminal.columns import columns_document, columns_summary
    from pcatool.workflow.jobs.columns import describe

    request = request_for(inputs, reading, selection)
    with Run(verbosity, running, request) as run:
        facts = describe(request, run.executor, run.log, transpose=transpose)
        run.finish(
            lambda width: columns_summary(facts, width, brief=sys.stdout.isatty()),
            lambda: columns_document(facts),
            summary_is_result=True,
        )
