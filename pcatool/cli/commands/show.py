from functools import partial

from pcatool.settings import LoadingsKind, ModelOutputs, Verbosity, Writing


def show(
    *,
    model_file: str,
    loadings: str | None = None,
    loadings_kind: LoadingsKind | None = None,
    variance: str | None = None,
    table: str | None = None,
    cutoff: float | None = None,
    writing: Writing,
    verbosity: Verbosity,
) -> None:
    """Summarise a saved model, or write its loadings or variance.

    \b
    Examples:
      pcatool show model.json
      pcatool show model.json --table - --cutoff 0.3
      pcatool show model.json --loadings - --loadings-kind correlation
    """
    from pcatool.cli.run import Run
    from pcatool.io.models.file import load_model
    from pcatool.report.documents import fit_document
    from pcatool.report.outcome import outcome_of_model
    from pcatool.report.terminal.summary import model_summary
    from pcatool.workflow.outputs.model_files import ModelFiles

    outputs = ModelOutputs(loadings, loadings_kind, variance, None, table, cutoff)
    with Run(verbosity, models=[model_file]) as run:
        files = ModelFiles(run.publication, outputs, writing, run.log)
        model, monitor = load_model(model_file)
        files.write(model, monitor)
        told = outcome_of_model(model_file, model)._replace(advises=True), model
        run.finish(
            partial(model_summary, *told, verbose=verbosity.verbose),
            partial(fit_document, *told),
            summary_is_result=not outputs.any,
        )
