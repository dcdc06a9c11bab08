"""One file for each sample, and the metadata that names them otherwise."""

import gzip

import numpy as np
import pytest

from tests.support import close, components, full_svd, planted, save, write

COUNTS = np.random.default_rng(0).poisson(np.linspace(5, 500, 30), (5, 30))
SCORES = full_svd(COUNTS).scores[:, :2]
GENES = [f"ENSG{gene:05}" for gene in range(30)]


def counts(sample, header="", genes=GENES, order=range(30)):
    return header + "".join(f"{genes[at]}\t{COUNTS[sample, at]}\n" for at in order) + "__no_feature\t123456\n"


@pytest.mark.parametrize("header", ["", "gene\tcount\n"])
@pytest.mark.parametrize("path", ["in/s{}.htseq.txt", "in/s{}/counts.tsv", "in/s{}.txt.gz"])
def test_files_are_joined_by_name(pca, small_blocks, header, path):
    small_blocks(20)
    for sample in range(5):
        text = counts(sample, header, order=np.random.default_rng(sample).permutation(30)).encode()
        write(path.format(sample), gzip.compress(text) if path.endswith("gz") else text)
    scores = pca("fit", "in/", "--transpose").table
    assert scores["sample"].tolist() == [f"s{sample}" for sample in range(5)]
    close(components(scores), SCORES)


def test_numbers_can_name_the_features_and_a_model_takes_one_file(pca):
    for sample in range(5):
        write(f"in/s{sample}.txt", counts(sample))
        write(f"nm/s{sample}.csv", "nm,a\n" + "".join(f"{400.5 + at},{n}\n" for at, n in enumerate(COUNTS[sample])))
    close(components(pca("fit", "nm/", "--transpose").table), SCORES)
    pca("fit", "in/", "--transpose", "--save-model", "m.json")
    scores = pca("transform", "in/s3.txt", "-m", "m.json").table
    assert scores["sample"].tolist() == ["s3"]
    close(components(scores), SCORES[3:4])


@pytest.mark.parametrize(
    ("text", "code", "complaint"),
    [
        (counts(4, order=range(29)), 0, GENES[29]),
        (counts(4, order=[*range(30), 3]), 1, f'several rows are called "{GENES[3]}"'),
        (counts(4) + "ENSG9\tmany\n", 1, "s4.txt, line 32"),
        (counts(4).replace("\n", "\t1\n"), 1, "s4.txt, line 1: 3 fields"),
        (counts(4, "gene\ta\tb\n", order=[]).replace("\t123", "\t1\t"), 1, "s4.txt has 3 columns"),
        (counts(4)[:40], 1, "s4.txt"),
    ],
    ids=["lacking", "repeated", "bad cell", "wider", "other table", "cut"],
)
def test_an_odd_file_is_noticed(pca, text, code, complaint):
    for sample in range(5):
        write(f"in/s{sample}.txt", text if sample == 4 else counts(sample))
    assert complaint in pca("fit", "in/", "--transpose", code=code).err


def groups(pca, samples, keys, code=0):
    write("about.csv", "name,group\n" + "".join(f"{key},g{row}\n" for row, key in enumerate(keys)))
    result = pca("fit", save("t.csv", planted(len(samples), 3), name=samples), "--metadata", "about.csv", code=code)
    return result.err if code else [row[1] for row in result.rows[1:]]


def test_metadata_names_may_differ_by_a_folder_and_extensions(pca):
    samples = ["/data/s1.bam", "s2", "C:\\runs\\s3.sorted.bam", "s4.bam", "s4", "s1.2"]
    assert groups(pca, samples, ["s1", "/x/s2.fastq.gz", "s3", "s4", "s4.bam"]) == ["g0", "g1", "g2", "g4", "g3", ""]


def test_metadata_names_are_never_matched_ambiguously(pca, small_blocks):
    small_blocks(4)
    assert groups(pca, ["s1", "s2", "a/s3.bam"], ["a/s1.bam", "b/s1.bam", "s2", "b/s3.bam"]) == ["", "g2", ""]
    assert 'could mean the sample "a/s1.bam" or "b/s1.bam"' in groups(pca, ["a/s1.bam", "s2", "b/s1.bam"], ["s1"], 1)
    assert 'could mean the sample "s1" or "s1.bam"' in groups(pca, ["s1", "s2", "s1.bam"], ["s1"], 1)
