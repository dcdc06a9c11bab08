"""Which columns are samples, and which allele, rank or file a number belongs to."""

import h5py
import numpy as np
import pandas as pd
import pytest

import pcatool
from tests.support import close, components, full_svd, h5ad, lines, planted, step_options, variances, write

GENES = "gene,gc,a,b,c,d / g1,1500,10,100,12,130 / g2,900,200,2100,50,480 / g3,4000,30,310,90,950"
TRAW = "CHR\tSNP\t(C)M\tPOS\tCOUNTED\tALT\ta\tb\tc\td / 1\trs1\t0\t10\t{} / 1\trs2\t0\t20\tC\tT\t0\t1\t2\t2"
RAW = "FID IID PAT MAT SEX PHENOTYPE {} rs2_C / f a 0 0 1 -9 0 0 / f b 0 0 2 -9 0 1 / f c 0 0 1 -9 2 2"
COUNTS = np.random.default_rng(0).poisson(np.exp(planted(4, 30) / 6 + 4))
SAMPLES = ["ctrl1", "ctrl2", "heat1", "heat2"]


@pytest.mark.parametrize(("options", "samples"), [("-c a:d", "abcd"), ("-x gc,b", "acd"), ("--label gc", "abcd")])
def test_a_model_remembers_which_columns_were_no_samples(pca, options, samples):
    fitted = pca("fit", lines(GENES), "--transpose", *options.split(), "-o", "-", "--save-model", "m.json")
    applied = pca("transform", "t.csv", "-m", "m.json")
    assert applied.data == fitted.data and "".join(applied.table["sample"]) == samples
    assert "not samples: gc" in applied.err
    assert "".join(pca("outliers", "t.csv", "-m", "m.json").table["sample"]) == samples
    assert pca.json("plot", "t.csv", "-m", "m.json", "--chart", "scores", "-o", "p.svg")["rows_read"] == len(samples)


def test_samples_that_were_left_out_can_be_asked_for(pca):
    pca("fit", lines(GENES), "--transpose", "-c", "a:c", "--save-model", "m.json")
    assert pca("transform", "t.csv", "-m", "m.json", "-c", "a,d").table["sample"].tolist() == ["a", "d"]
    assert pcatool.load("m.json").transform("t.csv", columns="d")["sample"].tolist() == ["d"]
    assert pca.cure("transform", lines("gene,d / g1,1 / g2,2 / g3,3"), "-m", "m.json") == ["-c", "d"]


def test_other_models_have_settled_their_columns(pca, a_csv, a_model):
    for command in ("transform", "outliers"):
        assert "-c cannot go" in pca.error(command, a_csv, "-m", a_model, "-c", "x", code=2)


def test_a_sample_is_no_row_to_drop(pca):
    options = ["--transpose", "--scale", "-x", "gc", "--drop-rows", "b", "--strict"]
    assert pca.cure("fit", lines(GENES), *options) == ["-x", "b"]


def test_alleles_are_checked_in_transposed_genotypes(pca):
    options = ["--transpose", "--mergeable", "--save-model"]
    pca("fit", lines(TRAW.format("A\tG\t0\t0\t2\t2"), "a.traw"), *options, "a.json")
    pca("fit", lines(TRAW.format("G\tA\t2\t2\t0\t0"), "b.traw"), *options, "b.json")
    pca("transform", "a.traw", "-m", "a.json", "--strict")
    for command in (["transform", "b.traw", "-m", "a.json"], ["merge", "a.json", "b.json"]):
        error = pca.error(*command)
        assert "rs1 counts G and not A" in error and "--recode-allele" in error


@pytest.mark.parametrize("policy", ["drop", "mean"])
def test_alleles_are_checked_in_the_names_of_columns(pca, policy):
    pca("fit", lines(RAW.format("rs1_A"), "a.raw"), "--missing", policy, "--save-model", "m.json")
    assert "rs1 counts G and not A" in pca.error("transform", lines(RAW.format("rs1_G"), "b.raw"), "-m", "m.json")
    assert "rs1 counts G and not A" in pca.error("fit", "a.raw", "b.raw")


PROGRAMS = {
    "salmon": ("{}/quant.sf", "Name\tLength\tEffectiveLength\tTPM\tNumReads", "t{0}\t9{0}\t7{0}.5\t{2}\t{1}"),
    "kallisto": ("{}/abundance.tsv", "target_id\tlength\teff_length\test_counts\ttpm", "t{0}\t9{0}\t7{0}.5\t{1}\t{2}"),
    "star": ("{}/ReadsPerGene.out.tab", "N_unmapped\t900\t900\t900", "t{0}\t{1}\t3\t{0}"),
    "unknown": ("{}.tsv", "gene\treads\tcoverage", "t{0}\t{1}\t{2}"),
}


def quantified(program):
    path, header, row = PROGRAMS[program]
    for sample, counts in zip(SAMPLES, COUNTS, strict=True):
        rows = [row.format(gene, count, count / 7) for gene, count in enumerate(counts)]
        write("runs/" + path.format(sample), "\n".join([header, *(rows[::-1] if sample == "heat1" else rows), ""]))
    return "runs/" + path


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_file_of_several_columns_is_one_sample(pca, program):
    path = quantified(program)
    arguments = ["fit", path.format("*"), "--transpose"]
    scores = pca(*arguments, *pca.cure(*arguments), "-o", "-", "--save-model", "m.json").table
    assert scores["sample"].tolist() == SAMPLES
    close(components(scores), full_svd(COUNTS).scores[:, :2])
    alone = pca("transform", path.format("heat2"), "-m", "m.json").table
    assert alone["sample"].tolist() == ["heat2"]
    close(components(alone), components(scores)[3:])
    assert pca(*arguments, *pca.cure(*arguments), "-x", "ctrl2").table["sample"].tolist() == ["ctrl1", "heat1", "heat2"]


def test_a_lone_column_of_values_may_be_named_for_its_sample(pca):
    for sample, counts in zip(SAMPLES, COUNTS, strict=True):
        rows = [f"g{gene}\tchr1\t{gene}\t9{gene}\t+\t90\t{count}\n" for gene, count in enumerate(counts)]
        write(f"{sample}.txt", f"Geneid\tChr\tStart\tEnd\tStrand\tLength\t{sample}.bam\n" + "".join(rows))
    close(variances(pca, "*.txt", "--transpose"), full_svd(COUNTS).variances[:2])


def test_parts_are_stacked_only_if_their_features_differ(pca):
    table = pd.DataFrame(COUNTS.T, [f"g{gene}" for gene in range(30)], SAMPLES)
    for name, part in (("a", table[:20]), ("b", table[20:]), ("c", table[:20] + 1)):
        part.to_csv(f"{name}.csv")
    close(variances(pca, "a.csv", "b.csv", "--transpose"), full_svd(COUNTS).variances[:2])
    assert "c.csv repeats the features" in pca.error("fit", "a.csv", "b.csv", "c.csv", "--transpose")


@pytest.mark.parametrize("kind", ["Reporter intensity corrected", "iBAQ", "LFQ intensity"])
def test_maxquant_asks_for_one_kind_of_number(pca, kind):
    table = pd.DataFrame(COUNTS.T, columns=[f"{kind} {number}" for number in range(1, 5)])
    names = [f"P{row}" for row in range(30)]
    table = table.assign(**{"Protein IDs": names, "Majority protein IDs": names, "Q-value": 0.01, "Score": COUNTS[0]})
    table.to_csv("t.txt", sep="\t", index=False)
    cured = pca.cured("fit", "t.txt", "--transpose", "--save-model", "m.json")
    close(cured["explained_variance"], full_svd(COUNTS).variances[:2])
    assert len(pca("transform", "t.txt", "-m", "m.json").table) == 4


def test_mothur_s_columns_are_no_species(pca):
    table = pd.DataFrame({"label": 0.03, "Group": SAMPLES, "numOtus": 30})
    table.join(pd.DataFrame(COUNTS).add_prefix("Otu")).to_csv("t.shared", sep="\t", index=False)
    assert pca.json("fit", "t.shared", "--step", "hellinger")["labels"] == ["label", "Group", "numOtus"]


def test_rows_that_describe_the_samples_are_labels(pca):
    header = "#1.3\n3\t4\t1\t2\nid\tsymbol\ta\tb\tc\td\ntissue\tna\tgut\tgut\tfin\tfin\ndose\tna\t1\t2\t1\t2\n"
    name = write("t.gct", header + "g1\tA\t1\t5\t2\t7\ng2\tB\t3\t1\t8\t2\ng3\tC\t9\t4\t4\t1\n")
    rows = pca("fit", name, "--transpose", "-x", "b").rows
    assert [",".join(row[:3]) for row in rows] == ["sample,tissue,dose", "a,gut,1", "c,fin,1", "d,fin,2"]


def profile():
    species = pd.DataFrame(100 * COUNTS[:, :8].T / COUNTS[:, :8].sum(axis=1), columns=SAMPLES).round(5)
    species.index = [f"k__A|p__P{at // 4}|g__G{at // 2}|s__S{at}" for at in range(8)]
    ranks = [species.groupby(lambda name, depth=depth: "|".join(name.split("|")[:depth])).sum() for depth in (1, 2, 3)]
    strains = species.rename(lambda name: f"{name}|t__T")
    return species, pd.concat([*ranks, species, strains]).rename_axis("clade_name")


@pytest.mark.parametrize("transposed", [True, False])
def test_one_rank_of_a_taxonomy_is_fitted(pca, transposed):
    species, table = profile()
    (table if transposed else table.T).to_csv("t.tsv", sep="\t")
    cured = pca.cured("fit", "t.tsv", *["--transpose"] * transposed, "--save-model", "m.json")
    assert cured["features"] == species.index.tolist()
    close(cured["explained_variance"], full_svd(species.T).variances[:2])
    close(components(pca("transform", "t.tsv", "-m", "m.json").table), full_svd(species.T).scores[:, :2])
    assert len(pca.json("fit", "t.tsv", *["--transpose"] * transposed, "--skip-footer", 0)["features"]) == len(table)


def test_two_ranks_and_strata_are_asked_about(pca):
    name = lines("clade,a,b,c / k__A,100,100,100 / k__A|p__B,60,30,10 / k__A|p__C,40,70,90")
    assert pca.cured("fit", name, "--transpose", "-k", 1)["features"] == ["k__A|p__B", "k__A|p__C"]
    name = lines("path,a,b,c / P1,9,5,2 / P1|g__X.s__Y,4,1,2 / P2,1,7,3 / P2|unclassified,1,2,1")
    assert pca.cured("fit", name, "--transpose")["features"] == ["P1", "P2"]
    pca("fit", lines("name,a,b,c / x,1,2,1 / x|y,7,4,9 / z,2,5,3"), "--transpose")


@pytest.mark.parametrize("has_counts", [True, False])
def test_declared_logarithms_are_not_logged_again(pca, has_counts):
    counts = COUNTS.astype(float)
    logs = np.log1p(counts)
    with h5py.File(h5ad("t.h5ad", logs, **{"counts": counts} if has_counts else {}), "r+") as file:
        file.create_group("uns/log1p")
    cured = pca.cured("fit", "t.h5ad", *step_options("log:e"), "--save-model", "m.json")
    close(cured["explained_variance"], full_svd(logs).variances[:2])
    if has_counts:
        assert "its numbers are logarithms" in pca.error("transform", "t.h5ad", "-m", "m.json")
    close(variances(pca, "t.h5ad", "--step", "log:e", "--sheet", "X"), full_svd(np.log1p(logs)).variances[:2])


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_a_row_of_totals_among_bare_numbers_is_scored_whatever_the_options(kind):
    values = np.abs(planted(12, 4))
    model, with_totals = pcatool.fit(kind(values)), kind(np.vstack([values, values.sum(axis=0)]))
    close(model.transform(with_totals, jobs=1), model.transform(with_totals))
