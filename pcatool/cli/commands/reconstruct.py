from dataclasses import replace

from pcatool.settings import Extras, Reading, Running, Verbosity, Writing


def reconstruct(
    *,
    inputs: list[str] | None = None,
    model: str,
    extras: Extras,
    output: str | None = None,
    writing: Writing,
    reading: Reading,
    running: Running,
    verbosity: Verbosity,
) -> None:
    """Turn scores back into the original columns and units.

    \b
    Examples:
      pcatool reconstruct scores.csv -m model.json -o approximation.csv
      pcatool transform noisy.csv -m model.json | pcatool reconstruct -m model.json
    """
    from pcatool.cli.run import Run, request_for
    from pcatool.io.models.file import load_model
    from pcatool.report.documents import model_document
    from pcatool.report.terminal.summary import applied_summary
    from pcatool.workflow.jobs import reconstruct as job

    request = request_for(inputs, reading, extras.selection)
    with Run(verbosity, running, request, [model]) as run:
        sink = run.sink(request.destination(output, verbosity), writing)
        request = replace(request, is_awaited=sink.is_stream)
        saved = load_model(model).model
        outcome = job.reconstruct(request, saved, run.executor, sink, run.log)
        run.finish(lambda width: applied_summary(outcome, saved, "from", width), lambda: model_document(outcome, saved))
