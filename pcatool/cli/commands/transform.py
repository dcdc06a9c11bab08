from dataclasses import replace

from pcatool.settings import Joining, MissingPolicy, Reading, Running, Samples, Scoring, Verbosity, Writing


def transform(
    *,
    inputs: list[str] | None = None,
    model: str,
    extras: Samples,
    joining: Joining,
    missing: MissingPolicy | None = None,
    output: str | None = None,
    associations: str | None = None,
    scoring: Scoring,
    writing: Writing,
    reading: Reading,
    running: Running,
    cluster: str | None = None,
    verbosity: Verbosity,
) -> None:
    """Project rows with a saved model, matching columns by name.

    \b
    Examples:
      pcatool transform new.csv -m model.json > scores.csv
      pcatool transform x.parquet -m model.json --vector-output z -o z.parquet

    The default for --missing is the policy that the model was fitted with.
    """
    from pcatool.cli.run import Run, request_for
    from pcatool.io.models.file import load_model
    from pcatool.report.documents import model_document
    from pcatool.report.figures.options import Figure
    from pcatool.report.terminal.summary import applied_summary
    from pcatool.workflow.jobs import transform as job
    from pcatool.workflow.outputs.associations import associations_frame
    from pcatool.workflow.outputs.sinks import file_sink

    request = request_for(inputs, reading, extras.selection, joining)
    with Run(verbosity, running, request, [model], cluster) as run:
        links = None
        if associations is None:
            output = request.destination(output, verbosity)
        else:
            links = file_sink(run.publication, "--associations", associations, writing, run.log)
        sink = run.sink(output, writing, has_other_outputs=bool(links), of_scores=True)
        request = replace(request, is_awaited=sink.is_stream)
        job.check_scoring(sink, scoring, run.log)
        saved = load_model(model).model
        figure = Figure(tests_labels=True) if links else None
        outcome = job.transform(request, saved, run.executor, sink, run.log, missing, scoring, figure=figure)
        if links:
            links.write_frame(associations_frame(outcome.sample, saved))
        run.finish(lambda width: applied_summary(outcome, saved, "onto", width), lambda: model_document(outcome, saved))
