from dataclasses import replace

from pcatool.settings import ChartName, Joining, MissingPolicy, Reading, Running, Samples, Verbosity, require


def plot(
    *,
    inputs: list[str] | None = None,
    model: str,
    extras: Samples,
    joining: Joining,
    missing: MissingPolicy | None = None,
    picture: str,
    chart: ChartName | None = None,
    axes: str | None = None,
    color_by: str | None = None,
    shape_by: str | None = None,
    name_by: str | None = None,
    arrows: list[str] | None = None,
    reference: list[str] | None = None,
    ellipses: bool = False,
    title: str | None = None,
    size: str | None = None,
    reading: Reading,
    running: Running,
    verbosity: Verbosity,
) -> None:
    """Draw one chart of a model, or its whole report, to a file.

    \b
    Examples:
      pcatool plot -m model.json --chart scree -o scree.pdf
      pcatool plot data.csv -m model.json --chart biplot -o biplot.svg
      pcatool plot data.csv -m model.json --chart scores --axes 1,3 -o scores.pdf
      pcatool plot data.csv -m model.json -o report.html

    The default for --missing is the policy that the model was fitted with.
    """
    import os
    import stat

    from pcatool.cli.run import Run, request_for
    from pcatool.io.models.file import load_model
    from pcatool.report.documents import model_document
    from pcatool.report.figures.charts import catalogue
    from pcatool.report.figures.options import Figure, parse_axes, parse_size
    from pcatool.report.outcome import outcome_of_model
    from pcatool.report.terminal.summary import heading
    from pcatool.workflow.outputs.figures import PictureFile

    figure = Figure(chart, parse_axes(axes), color_by, shape_by, name_by, ellipses, title, parse_size(size))
    figure = figure._replace(arrows=arrows or (), has_reference=bool(reference))
    needs_rows = chart is not None and catalogue.KINDS[chart].draws_rows
    if needs_rows:
        is_piped = not stat.S_ISCHR(os.fstat(0).st_mode)
        require(inputs or is_piped, f"--chart {chart} draws rows, and no input was given", "name the table")
    request = request_for(inputs, reading, extras.selection, joining) if inputs or needs_rows else None
    beneath = None
    if reference:
        beneath = request_for(reference, reading, replace(extras, samples=(), drop_rows=()).selection, joining)
    with Run(verbosity, running, request, [model, *(beneath.paths if beneath else ())]) as run:
        file = PictureFile(run.publication, "-o", picture, figure)
        figure = figure._replace(is_page=file.is_page)
        saved = load_model(model)
        fitted = saved.model
        catalogue.check(figure, fitted.k, request is not None, run.log)
        outcome = outcome_of_model(model, fitted)
        if request and (needs_rows or arrows or chart is None):
            from pcatool.workflow.jobs.plot import rows_to_draw  # It loads scipy.

            outcome = rows_to_draw(request, beneath, saved, figure, missing, run.executor, run.log)
        file.write(outcome, fitted, run.log)
        run.finish(lambda width: heading(outcome, len(fitted.features), width), lambda: model_document(outcome, fitted))
