"""The exports of well-known programs, and what their layouts settle that the cells could not."""

import re
from collections.abc import Collection
from typing import NamedTuple


class KnownLayout(NamedTuple):
    name: str
    # It is known by a pattern for the start of its text, or by columns that it always has.
    opening: bytes = b""
    columns: str = ""
    # How its text is laid out.
    comment: bytes = b"#"
    quote: bytes = b'"'
    skip_rows: int | None = None
    header_rows: int = 1  # Two groups in `opening` count further label columns, and further header rows.
    declaration: bytes = b""  # A pattern for a column's name and type, where these stand one to a line.
    body: bytes = b""  # A pattern for the line that ends the declarations.
    # What is not data.
    labels: str = ""  # Beside `columns`.
    features: tuple[str, ...] = ()  # Globs for the columns that are usually wanted, the best first.
    allele: str = ""  # The label that says which allele a row counts.
    # Where the program writes a file for each sample: the columns that could be its values, the best first,
    values: str = ""
    file: str = ""  # and the name of every such file, which leaves it to the folder to name the sample.
    rows: tuple[str, ...] = ()  # Known by their names alone, in any table.
    refusal: str = ""  # For text that looks like a table and is none.


KNOWN_LAYOUTS = (
    KnownLayout(
        "HTSeq", rows=("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique")
    ),
    KnownLayout("STAR", rows=("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"), file="ReadsPerGene.out"),
    KnownLayout("Salmon", columns="Name,Length,EffectiveLength", values="NumReads,TPM", file="quant"),
    KnownLayout("kallisto", columns="target_id,length,eff_length", values="est_counts,tpm", file="abundance"),
    KnownLayout("RSEM", columns="gene_id,length,effective_length", values="expected_count,TPM,FPKM"),
    KnownLayout("featureCounts", columns="Geneid,Chr,Start,End,Length", labels="Strand"),
    KnownLayout("PLINK", columns="FID,IID", labels="SID,PAT,MAT,SEX,PHENOTYPE,PHENO1"),
    KnownLayout("PLINK", columns="CHR,SNP,COUNTED,ALT", labels="(C)M,POS", allele="COUNTED"),
    KnownLayout("QIIME", columns="#OTU ID", labels="taxonomy"),
    KnownLayout("mothur", columns="label,Group,numOtus"),
    KnownLayout("mothur", columns="label,Group,numASVs"),
    KnownLayout("MetaPhlAn", columns="clade_name", labels="NCBI_tax_id,clade_taxid", values="relative_abundance"),
    KnownLayout("XCMS", columns="mz,rt", labels="mzmin,mzmax,rtmin,rtmax,npeaks"),
    KnownLayout("XCMS", columns="mzmed,rtmed", labels="mzmin,mzmax,rtmin,rtmax,npeaks"),
    KnownLayout("MZmine", columns="row ID,row m/z,row retention time"),
    KnownLayout(
        "MaxQuant",
        columns="Protein IDs,Majority protein IDs",
        features=("Reporter intensity corrected *", "LFQ intensity *", "Intensity *", "iBAQ *"),
    ),
    KnownLayout("GEO series matrix", opening=rb"!Series_title\t", comment=b"!"),
    KnownLayout("a GEO family file", opening=rb"(?s)\^DATABASE .*\n\^SERIES ", refusal="use its series matrix file"),
    KnownLayout("GEO DataSet", opening=rb"\^DATA(BASE|SET) = |!dataset_", comment=b"!", body=rb"_table_begin\s*\n"),
    KnownLayout("GEO DataSet", columns="ID_REF,IDENTIFIER", labels="Gene ID,GI,Platform_CLONEID,Platform_SPOTID"),
    KnownLayout("GCT", opening=rb"#1\.3\s+\d+\t\d+\t(\d+)\t(\d+)", skip_rows=2),
    KnownLayout("Campbell logger", opening=rb'"?TOA5"?,', skip_rows=1, header_rows=3),
    KnownLayout(
        "ARFF",
        opening=rb"(?i)\s*+(%.*\s*+)*+@relation\s",
        comment=b"%",
        quote=b"'",
        declaration=rb"""(?im)^[ \t]*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\S+)""",
        body=rb"(?im)^[ \t]*@data[ \t]*\r?\n",
    ),
    KnownLayout("a VCF file", opening=rb"##fileformat=VCF", refusal="export allele counts, as `plink --recode A` does"),
    KnownLayout(
        "JSON",
        opening=rb'\s*+((\[\s*+)?\{\s*+"|\[\s*+[-\d\[][-+\d\s.,eE\[\]]*+\Z)',
        refusal="save the table as JSON Lines in UTF-8, CSV or Parquet; a model is given with -m",
    ),
)
UNSAMPLED_ROWS = tuple(row for layout in KNOWN_LAYOUTS for row in layout.rows)
FIXED_FILE_NAMES = tuple(layout.file for layout in KNOWN_LAYOUTS if layout.file)
PLAIN = KnownLayout("")


def layout_opening(text: bytes) -> KnownLayout:
    return next((layout for layout in KNOWN_LAYOUTS if layout.opening and re.match(layout.opening, text)), PLAIN)


def layout_having(names: Collection[str]) -> KnownLayout:
    known = set(names)
    return next((one for one in KNOWN_LAYOUTS if one.columns and known.issuperset(one.columns.split(","))), PLAIN)
