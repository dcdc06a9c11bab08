from functools import partial

from pcatool.settings import Components, ModelOutputs, Running, Verbosity, Writing, require


def merge(
    *,
    model_files: list[str],
    components: Components,
    align_to: str | None = None,
    outputs: ModelOutputs,
    writing: Writing,
    running: Running,
    verbosity: Verbosity,
) -> None:
    """Make the exact model of all the rows behind several models.

    \b
    Examples:
      pcatool merge days/*.json -k 5 --save-model week.json
      pcatool merge all.json today.json --align-to all.json --save-model all.json

    What is not given (-k, scaling, whitening, rotation) stays as the models have it.
    """
    from pcatool.cli.run import Run
    from pcatool.compute.interpret import aligned
    from pcatool.io.models.file import load_model
    from pcatool.report.documents import fit_document
    from pcatool.report.outcome import outcome_of_model
    from pcatool.report.terminal.summary import model_summary
    from pcatool.wording import counted
    from pcatool.workflow.jobs.merge import ModelInputs, merge_models
    from pcatool.workflow.outputs.model_files import ModelFiles

    require(not (components.orient and align_to), "--orient cannot go with --align-to", "give one")
    models = ModelInputs(model_files)
    models.require_safe_to_replace(outputs.save_model)
    with Run(verbosity, running, models=[*models.paths, align_to]) as run:
        files = ModelFiles(run.publication, outputs, writing, run.log, updates=[*models.paths, align_to])
        run.executor.set_blas_threads(run.executor.jobs)
        model, monitor = merge_models(models, components, run.executor.memory, run.log)
        model, turns = aligned(model, None if align_to is None else load_model(align_to).model)
        files.write(model, monitor)
        outcome = outcome_of_model(counted(len(models.paths), "model"), model)
        outcome = outcome._replace(turns=turns, advises=components.k == "auto")
        summary = partial(model_summary, outcome, model, verbose=verbosity.verbose)
        document = partial(fit_document, outcome, model)
        run.finish(summary, document, last_check=models.files.require_unchanged)
