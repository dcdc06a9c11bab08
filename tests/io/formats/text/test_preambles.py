"""What instruments and archives write above a table has no say in how the table is read."""

import numpy as np
import pytest

from tests.support import A_VALUES, A_VARIANCES, close, full_svd, variances, write

SPECTRA = np.array([[5, 9, 4, 7, 1], [6, 7, 3, 9, 2], [9, 8, 6, 2, 5], [4, 3, 8, 5, 3], [7, 5, 1, 6, 8]])
SHIFTS, TIMES = [100.5, 102.3, 104.1, 105.9, 107.7], [0, 1, 2.5, 4, 6]
SETTINGS = {
    "names with =": "#Acq. time (s)=\t60\n#Laser=\t532\n",
    "bare names": "#Acq. time (s)\t60\n#Laser\t532\n",
    "more settings than rows": "#Stage 1 2,3;4\t60\n" * 40,
    "of the table's width": "#Window:\t1\t2\t3\t4\t5\n",
}


def spectra(mark="\t", shifts=SHIFTS):
    rows = [["", *shifts], *([time, *row[: len(shifts)]] for time, row in zip(TIMES, SPECTRA, strict=True))]
    return "".join(mark.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("mark", "\t;,")
@pytest.mark.parametrize("settings", SETTINGS)
def test_settings_above_spectra(pca, settings, mark):
    name = write("t.txt", SETTINGS[settings].replace("\t", mark) + spectra(mark))
    close(variances(pca, name), [12.435926, 10.955944], 1e-6)


def test_settings_above_one_spectrum_of_their_own_width(pca):
    rows = "".join(f"{x:g}\t{y:g}\n" for x, y in A_VALUES)
    close(variances(pca, write("t.txt", SETTINGS["names with ="] + rows)), A_VARIANCES)


def test_comments_above_one_column_with_decimal_commas(pca):
    name = write("t.txt", "# by hand, in May\nmass\n1,5\n2,25\n4,05\n")
    close(variances(pca, name, "-k", 1), np.var([1.5, 2.25, 4.05], ddof=1))


def test_labels_that_start_like_comments_stay_rows(pca):
    rows = "".join(f"#{number},{x:g},{y:g}\n" for number, (x, y) in enumerate(A_VALUES))
    close(variances(pca, write("t.csv", rows)), A_VARIANCES)
    assert "2 fields" in pca.error("fit", write("t.csv", f"name,x,y\n#9,1\n{rows}"))


@pytest.mark.parametrize(("mark", "shifts"), [(" ", SHIFTS), ("\t", [107.7, 100.5, 102.3])])
def test_a_blank_corner_is_never_taken_for_a_missing_cell(pca, mark, shifts):
    document = pca.cured("fit", write("t.txt", SETTINGS["names with ="] + spectra(mark, shifts)))
    close(document["explained_variance"], full_svd(SPECTRA[:, : len(shifts)]).variances[:2])


@pytest.mark.parametrize("cell", ["{}", " {}", '" {}"', "   {} "])
def test_clock_times_are_labels_however_they_are_padded(pca, cell):
    clocks = ["0023", "0805", "1538", "2210", "1100"]
    rows = "".join(f"{x:g},{cell.format(clock)},{y:g}\n" for clock, (x, y) in zip(clocks, A_VALUES, strict=True))
    close(variances(pca, write("t.csv", f"x,at,y\n{rows}".replace(", 1", ",1"))), A_VARIANCES)
    close(variances(pca, write("t.csv", f"x,at,y\n{rows}")), A_VARIANCES)


GEO = "^DATABASE = Geo\n!Database_name = Gene Expression Omnibus (GEO)\n"


def test_a_geo_dataset(pca):
    subsets = "^SUBSET = GDS1_1\n!subset_sample_id = GSM1,GSM2\n" * 300
    top = f"{GEO}^DATASET = GDS1\n{subsets}#GSM1 = Value for GSM1: 5, 7\n!dataset_table_begin\n"
    rows = "".join(f"{at}_at\tG{at}\t{x:g}\t{y:g}\t{at**3 + 900}\n" for at, (x, y) in enumerate(A_VALUES))
    name = write("t.soft", f"{top}ID_REF\tIDENTIFIER\tGSM1\tGSM2\tGI\n{rows}!dataset_table_end\n")
    close(variances(pca, name), A_VARIANCES)
    assert "series matrix" in pca.error("fit", write("family.soft", f"{GEO}^SERIES = GSE1\n^PLATFORM = GPL1\n"))
