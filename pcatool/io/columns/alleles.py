"""Genotypes are counts of one allele, and two exports of the same people may count different ones."""

from collections.abc import Iterable, Mapping

from pcatool.errors import PcaError
from pcatool.wording import counted, listed


def alleles_named_in(names: Iterable[str]) -> dict[str, str]:
    """The allele that each variant's column counts, from names such as rs1_A."""
    parts = (name.rpartition("_") for name in names)
    return {variant: allele for variant, _, allele in parts if variant}


def require_same_alleles(name: str, found: Mapping[str, str], expected: Mapping[str, str]) -> None:
    differing = [variant for variant, allele in expected.items() if found.get(variant, allele) != allele]
    if differing:
        examples = [f"{variant} counts {found[variant]} and not {expected[variant]}" for variant in differing]
        raise PcaError(
            f"{name} counts another allele than the model or the first file at {counted(len(differing), 'variant')}: "
            f"{listed(examples, 3)}",
            "export it again with a list of the counted alleles, given to plink's --recode-allele or to plink2's "
            "--export-allele",
        )
