from pcatool.settings import ChartName, Extras, MissingPolicy, Reading, Running, Scoring, Telling, require

_CHARTS_OF_ROWS = ("scores", "biplot", "outliers")


def plot(
    *,
    inputs: list[str] | None = None,
    model: str,
    extras: Extras,
    metadata: str | None = None,
    missing: MissingPolicy | None = None,
    picture: str,
    chart: ChartName | None = None,
    color_by: str | None = None,
    reading: Reading,
    running: Running,
    telling: Telling,
) -> None:
    """Draw one chart of a model, or its whole report, to a file.

    \b
    Examples:
      pcatool plot -m model.json --chart scree -o scree.pdf
      pcatool plot data.csv -m model.json --chart biplot -o biplot.svg
      pcatool plot data.csv -m model.json -o report.html
    """
    import os
    import stat

    from pcatool.cli.run import Run, request_for
    from pcatool.io.model_file import load_model
    from pcatool.report.documents import model_document
    from pcatool.report.outcome import outcome_of_model
    from pcatool.report.summary import heading
    from pcatool.workflow import applying
    from pcatool.workflow.drawing import PictureFile
    from pcatool.workflow.sinks import Sink

    if chart in _CHARTS_OF_ROWS:
        is_piped = not stat.S_ISCHR(os.fstat(0).st_mode)
        require(inputs or is_piped, f"--chart {chart} draws rows, and no input was given", "name the table")
    request = request_for(inputs, reading, extras.selection, metadata) if inputs or chart in _CHARTS_OF_ROWS else None
    with Run(telling, running, request, [model]) as run:
        file = PictureFile(run.publication, "-o", picture)
        saved = load_model(model)
        outcome = outcome_of_model(model, saved)
        if request and chart in (None, *_CHARTS_OF_ROWS):
            outcome = applying.transform(
                request, saved, run.executor, Sink(), run.log, missing, Scoring(), samples=True, color_by=color_by
            )
        file.write(outcome, saved, run.log, chart)
        run.finish(lambda width: heading(outcome, len(saved.features), width), lambda: model_document(outcome, saved))
