from dataclasses import replace
from functools import partial

from pcatool.settings import (
    Components,
    Joining,
    Monitoring,
    Preparation,
    Reading,
    Running,
    Selection,
    SolverName,
    Verbosity,
    Writing,
    require,
)

TOO_MANY_OUTLIERS = 3


def outliers(
    *,
    inputs: list[str] | None = None,
    model: str | None = None,
    components: Components,
    solver: SolverName = "auto",
    selection: Selection,
    joining: Joining,
    preparation: Preparation,
    monitoring: Monitoring,
    fail_above: float | None = None,
    output: str | None = None,
    writing: Writing,
    reading: Reading,
    running: Running,
    cluster: str | None = None,
    verbosity: Verbosity,
) -> int:
    """Find the rows that do not fit a model, or their own table.

    \b
    Examples:
      pcatool outliers data.csv --scale --only-flagged
      pcatool outliers tonight.csv -m reference.json --only-flagged
      pcatool outliers new.csv -m reference.json -q --fail-above 0.05 -o t.csv

    The defaults are --missing impute and, without -m, -k 2 and --center.
    """
    from pcatool.cli.run import Run, request_for
    from pcatool.io.models.file import load_model
    from pcatool.report.documents import outlier_document
    from pcatool.report.terminal.console import show
    from pcatool.report.terminal.summary import alarm_line, outlier_summary
    from pcatool.workflow.jobs.fit import FitPlan
    from pcatool.workflow.jobs.outliers import find_outliers, screen_table

    require(fail_above is None or 0 <= fail_above <= 1, "--fail-above must be a share from 0 to 1, as in 0.05")
    fit_options = components, solver, replace(preparation, missing="drop")
    require(
        model is None or fit_options == (Components(), "auto", Preparation()),
        "-m cannot go with the options of a fit, such as -k and --scale: the model has settled those",
        "leave them out, or leave out -m to screen the table by its own rows",
    )
    require(not (cluster and preparation.transpose), "--cluster cannot go with --transpose")
    request = request_for(inputs, reading, selection, joining)
    with Run(verbosity, running, request, [model], cluster) as run:
        sink = run.sink(output if model is None else request.destination(output, verbosity), writing)
        if model is None:
            plan = FitPlan(components, replace(preparation, missing=monitoring.policy), solver)
            find = partial(screen_table, request, plan)
        else:
            find = partial(find_outliers, replace(request, is_awaited=sink.is_stream), load_model(model))
        alarms = find(monitoring, run.executor, sink, run.log)
        run.finish(partial(outlier_summary, alarms), partial(outlier_document, alarms))
    if fail_above is None or alarms.share <= fail_above:
        return 0
    show([alarm_line(alarms, fail_above)])
    return TOO_MANY_OUTLIERS
