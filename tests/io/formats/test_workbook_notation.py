"""Numbers that a sheet stores as text, with thousands separators."""

import numpy as np
import pytest

from tests.io.formats.test_workbooks import workbook
from tests.support import close, full_svd, variances


@pytest.mark.parametrize("mark", [",", "."])
def test_thousands_settles_the_text_of_a_sheet(pca, mark):
    values = [[1234, 1], [2345, 2], [7100, 9], [3500, 4]]
    name = workbook(Data=[["a", "b"], *([f"{a:,}".replace(",", mark), b] for a, b in values)])
    close(variances(pca, name, "--thousands", mark, "-k", "1"), full_svd(np.array(values)).variances[:1])


def test_a_late_fraction_is_never_taken_for_thousands(pca):
    values = [*([row % 7, row % 3] for row in range(1100)), [1.234, 1]]
    name = workbook(Data=[["a", "b"], *values])
    close(variances(pca, name, "--thousands", ".", "-k", "1"), full_svd(np.array(values)).variances[:1])
