"""Learning a monitor."""

import sys

import numpy as np

from pcatool.compute.outliers.calibration import calibrate, worth_calibrating
from pcatool.compute.outliers.hawkins import quiet_for
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.rows import joined
from pcatool.compute.solve import Solution
from pcatool.compute.solvers.iterative import residual_power_sums


def learn_monitor(solution: Solution) -> Monitor:
    model, problem, spectrum = solution
    # A matrix from pairs of columns has directions of no variance that its rows do vary in.
    has_rows = problem.root is None
    hawkins = quiet_for(problem, model.basis.axes) if has_rows or model.merge_state else None
    calibration = None
    if has_rows and worth_calibrating(problem.rows, problem.width, model.k, problem.memory):
        calibration = calibrate(joined(problem.passes.blocks()), problem, model.k, quiet=bool(hawkins))
    if problem.is_solved_whole(spectrum):
        with np.errstate(over="ignore"):
            second, third = (
                min(float((model.spectrum[model.k :] ** power).sum()), sys.float_info.max) for power in (2, 3)
            )
    else:
        second, third = residual_power_sums(problem, spectrum.axes[:, : spectrum.count])
    return Monitor((model.discarded, second, third), calibration, hawkins)
