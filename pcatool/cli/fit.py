from pcatool.settings import (
    Components,
    ModelOutputs,
    Preparation,
    Reading,
    Running,
    Selection,
    SolverName,
    Telling,
    Writing,
    require,
    require_mergeable,
)


def fit(
    *,
    inputs: list[str] | None = None,
    components: Components,
    solver: SolverName = "auto",
    align_to: str | None = None,
    selection: Selection,
    metadata: str | None = None,
    preparation: Preparation,
    output: str | None = None,
    outputs: ModelOutputs,
    mergeable: bool = False,
    report: str | None = None,
    color_by: str | None = None,
    out_dir: str | None = None,
    vector_output: str | None = None,
    diagnostics: bool = False,
    writing: Writing,
    reading: Reading,
    running: Running,
    cluster: str | None = None,
    telling: Telling,
) -> None:
    """Learn the components of a table; write scores, loadings, variance, model and report.

    \b
    Examples:
      pcatool fit data.csv -k 2 > scores.csv
      pcatool fit data.csv --scale -k auto --report report.html
      pcatool fit 'parts/*.parquet' --keep-variance 0.95 --out-dir results
    """
    from pcatool.cli.run import Run, request_for
    from pcatool.compute.choosing import advice_for
    from pcatool.compute.interpret import aligned
    from pcatool.io.model_file import load_model
    from pcatool.report.console import Line
    from pcatool.report.documents import fit_document
    from pcatool.report.summary import model_summary
    from pcatool.workflow import applying, fitting
    from pcatool.workflow.portrait import Painter
    from pcatool.workflow.publishing import ModelFiles, PictureFile

    if out_dir is not None:
        require(out_dir, "--out-dir needs a name, and got an empty one")
        folder, extension = out_dir.rstrip("/"), writing.output_format or "csv"
        output, outputs = output or f"{folder}/scores.{extension}", outputs.completed_in(folder, extension)
    if mergeable:
        require_mergeable(preparation)
        require(outputs.save_model, "--mergeable needs a model to be saved", "add --save-model FILE")
    require(not (cluster and preparation.transpose), "--cluster cannot go with --transpose")
    request = request_for(inputs, reading, selection, metadata)

    with Run(telling, running, request, [align_to] if align_to else [], cluster) as run:
        run.publication.make_folder(out_dir or "")
        sink = run.sink(output, writing, has_other_outputs=outputs.any or report is not None)
        applying.require_vector_format(sink, vector_output)
        page = None if report is None else PictureFile(run.publication, "--report", report)
        files = ModelFiles(run.publication, outputs, writing, run.log, updates=[align_to])
        earlier = None if align_to is None else load_model(align_to)
        paints = bool(page) or run.draws
        plan = fitting.Plan(
            components,
            preparation,
            solver,
            mergeable,
            thorough=bool(outputs.save_model or page),
            rows_needed_later=sink.takes_rows or paints,
            labels_needed_later=telling.json,
            color_by=color_by,
        )
        fitted = fitting.fit(request, plan, run.executor, run.log)
        run.stop_if_strict()
        model, turns = aligned(fitted.model, earlier) if earlier else (fitted.model, [])

        painter = portrait = None
        if paints or (telling.json and fitted.labelling.columns):
            painter = Painter(model, fitted.source, fitted.labelling.columns, color_by, model.rows)
        if sink.takes_rows or painter:
            work = applying.Pass(run.executor, fitted.source, fitted.labelling, sink, run.log)
            tally = applying.project(
                work, model, fitted.adjustment, vector=vector_output, diagnostics=diagnostics, painter=painter
            )
            portrait = painter.portrait(tally.sketch) if painter and tally.sketch else None
        if page:
            page.write(fitted.account, model, portrait, run.log)
        files.write(model)
        advice = advice_for(model) if components.k == "auto" else {}

        def summary(width: int) -> list[Line]:
            lines = model_summary(fitted.account, model, width, advice, turns)
            if portrait and run.draws:
                from pcatool.report.scatter import scatter

                lines += [[], *scatter(model, portrait, width), *([[]] if run.publication.files else [])]
            return lines

        run.finish(
            summary,
            lambda: fit_document(fitted.account, model, advice, portrait.associations if portrait else (), turns),
        )
