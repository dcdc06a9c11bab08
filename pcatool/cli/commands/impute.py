from pcatool.settings import Reading, Running, Selection, Verbosity, Writing, require


def impute(
    *,
    inputs: list[str] | None = None,
    selection: Selection,
    output: str | None = None,
    writing: Writing,
    reading: Reading,
    running: Running,
    verbosity: Verbosity,
) -> None:
    """Fill a table's missing cells from the rest of their rows.

    \b
    Examples:
      pcatool impute measurements.csv -o filled.csv
      pcatool impute sensors.csv --na-value -999 --digits 5 > filled.csv
    """
    from pcatool.cli.run import Run, request_for
    from pcatool.report.documents import reading_document
    from pcatool.report.terminal.summary import heading, reading_lines
    from pcatool.workflow.jobs.impute import fill_table

    require(not reading.skips_bad_rows, "impute cannot skip bad rows, since its copy would lose them", "mend them")
    request = request_for(inputs, reading, selection)
    with Run(verbosity, running, request) as run:
        outcome, features = fill_table(request, run.executor, run.sink(output, writing), run.log)
        run.finish(
            lambda width: heading(outcome, len(features), width) + reading_lines(outcome, width),
            lambda: reading_document(outcome, features),
        )
