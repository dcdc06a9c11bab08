from pcatool.settings import Extras, Monitoring, Reading, Running, Telling, Writing, require

TOO_MANY_OUTLIERS = 3


def outliers(
    *,
    inputs: list[str] | None = None,
    model: str,
    extras: Extras,
    metadata: str | None = None,
    monitoring: Monitoring,
    only_flagged: bool = False,
    fail_above: float | None = None,
    output: str | None = None,
    writing: Writing,
    reading: Reading,
    running: Running,
    cluster: str | None = None,
    telling: Telling,
) -> int:
    """Find the rows that do not fit a model: T², Q and the columns to blame.

    \b
    Examples:
      pcatool outliers tonight.csv -m reference.json --only-flagged
      pcatool outliers tonight.csv -m reference.json -q --fail-above 0.05 -o t.csv
    """
    from pcatool.cli.run import Run, request_for
    from pcatool.io.model_file import load_model
    from pcatool.report.console import show
    from pcatool.report.documents import outlier_document
    from pcatool.report.summary import alarm_line, outlier_summary
    from pcatool.workflow.monitoring import find_outliers

    require(fail_above is None or 0 <= fail_above <= 1, "--fail-above must be a share from 0 to 1, as in 0.05")
    request = request_for(inputs, reading, extras.selection, metadata)
    with Run(telling, running, request, [model], cluster) as run:
        sink = run.sink(output, writing)
        saved = load_model(model)
        alarms = find_outliers(request, saved, monitoring, run.executor, sink, run.log, only_flagged=only_flagged)
        run.finish(lambda width: outlier_summary(alarms, saved, width), lambda: outlier_document(alarms, saved))
    if fail_above is None or alarms.share <= fail_above:
        return 0
    show([alarm_line(alarms, fail_above)])
    return TOO_MANY_OUTLIERS
