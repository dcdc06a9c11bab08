from pcatool.settings import Verbosity


def steps(*, verbosity: Verbosity) -> None:
    """List the steps that `fit --step` takes, with examples.

    \b
    Examples:
      pcatool steps
      pcatool fit counts.csv --transpose --step counts:10 --step vst --top-features 500
    """
    from pcatool.cli.run import Run
    from pcatool.report.terminal.steps import steps_document, steps_summary

    with Run(verbosity) as run:
        run.finish(steps_summary, steps_document, summary_is_result=True)
