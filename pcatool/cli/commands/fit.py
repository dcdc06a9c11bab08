from functools import partial

from pcatool.settings import (
    Components,
    Joining,
    ModelOutputs,
    Preparation,
    Reading,
    Running,
    Scoring,
    Selection,
    SolverName,
    Verbosity,
    Writing,
    require,
    require_mergeable,
)


def fit(
    *,
    inputs: list[str] | None = None,
    components: Components,
    solver: SolverName = "auto",
    robust: bool = False,
    align_to: str | None = None,
    quantiles: int | None = None,
    selection: Selection,
    joining: Joining,
    preparation: Preparation,
    by: str | None = None,
    output: str | None = None,
    outputs: ModelOutputs,
    associations: str | None = None,
    mergeable: bool = False,
    report: str | None = None,
    color_by: str | None = None,
    out_dir: str | None = None,
    scoring: Scoring,
    writing: Writing,
    reading: Reading,
    running: Running,
    cluster: str | None = None,
    verbosity: Verbosity,
) -> None:
    """Learn the components of a table, and write its scores.

    \b
    Examples:
      pcatool fit data.csv -k 2 > scores.csv
      pcatool fit data.csv --scale -k auto --report report.html
      pcatool fit 'parts/*.parquet' --keep-variance 0.95 --out-dir results

    The defaults are -k 2, --center, --no-scale and --missing drop.
    """
    from pcatool.cli.run import Run, request_for
    from pcatool.io.models.file import load_model
    from pcatool.report.documents import fit_document
    from pcatool.report.figures.options import Figure
    from pcatool.report.meaning import next_step
    from pcatool.report.terminal.console import Line
    from pcatool.report.terminal.scatter import scatter
    from pcatool.report.terminal.summary import model_summary
    from pcatool.workflow.data.grouping import grouping_of
    from pcatool.workflow.jobs import fit as fitting
    from pcatool.workflow.jobs.fit_outputs import FitOutputs
    from pcatool.workflow.jobs.transform import check_scoring
    from pcatool.workflow.outputs.chart_rows import require_labels
    from pcatool.workflow.outputs.figures import PictureFile
    from pcatool.workflow.outputs.model_files import ModelFiles
    from pcatool.workflow.outputs.sinks import file_sink

    require(not (preparation.matrix and output), "--matrix gives no scores to write", "ask for --loadings or --table")
    require(not (preparation.matrix and associations), "--matrix has no rows to associate labels with")
    if out_dir is not None:
        require(out_dir, "--out-dir needs a name, and got an empty one")
        folder, extension = out_dir.rstrip("/"), writing.output_format or "csv"
        output = None if preparation.matrix else output or f"{folder}/scores.{extension}"
        outputs = outputs.completed_in(folder, extension, for_groups=by is not None)
    if mergeable:
        require_mergeable(preparation, components)
        require(outputs.save_model, "--mergeable needs a model to be saved", "add --save-model FILE")
    require(not (cluster and preparation.transpose), "--cluster cannot go with --transpose")
    if by is not None:
        refused = {"--cluster": cluster, "--table": outputs.table, "--diagnostics": scoring.diagnostics}
        for option, given in (refused | {"--color-by": color_by, "--associations": associations}).items():
            require(not given, f"--by cannot go with {option}", "fit one group, chosen with --drop-rows '!*NAME'")
    request = request_for(inputs, reading, selection, joining)

    with Run(verbosity, running, request, [align_to], cluster) as run:
        if out_dir:
            run.publication.make_folder(out_dir)
        has_others = outputs.any or report is not None or associations is not None or bool(preparation.matrix)
        sink = run.sink(output, writing, has_other_outputs=has_others, of_scores=by is None)
        check_scoring(sink, scoring, run.log)
        links = page = None
        if associations is not None:
            links = file_sink(run.publication, "--associations", associations, writing, run.log)
        if report is not None:
            page = PictureFile(run.publication, "--report", report, Figure("groups" if by else None))
        files = ModelFiles(run.publication, outputs, writing, run.log, updates=[align_to], for_groups=by is not None)
        results = FitOutputs(sink, scoring, links, page, files, color_by)
        plan = fitting.FitPlan(
            components,
            preparation,
            solver,
            mergeable,
            robust,
            monitors=bool(outputs.save_model or (page and not by)),
            writes_rows=sink.takes_rows,
            by=by,
            suggests_k=not (verbosity.quiet or verbosity.json),
            align_to=None if align_to is None else load_model(align_to).model,
            quantiles=quantiles,
        )
        with fitting.opened_for(request, plan, run.executor, run.log) as table:
            require_labels(results.figure, table)
            grouping = grouping_of(table, by) if by else None
            # The JSON says how each label goes with the components, which drawing the rows finds.
            is_wanted = page or links or run.draws or (verbosity.json and table.labels.columns)
            plan = plan._replace(draws_rows=bool(is_wanted and not (preparation.matrix or by)))
            fitted = fitting.fit(table, plan, run.log)
        run.stop_if_strict()
        model = fitted.model
        outcome = results.write(table, fitted, grouping, plan, run.log)
        is_k_given = components.k is not None or components.keep_variance is not None
        advice = next_step(outcome, model, is_k_given=is_k_given, has_report=bool(page), has_cure=bool(run.log.cures))
        outcome = outcome._replace(advises=components.k == "auto", next_step=advice)

        def summary(width: int) -> list[Line]:
            lines = model_summary(outcome, model, width, verbose=verbosity.verbose)
            if outcome.sample and run.draws:
                lines += [[], *scatter(model, outcome.sample, width)]
                lines += [[]] if run.publication.files else []
            return lines

        run.finish(summary, partial(fit_document, outcome, model))
