"""What only the whole table can show of how it was read. Every block adds to it, and the end of a pass judges."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sample import Sample
from pcatool.errors import Cure, PcaError, Remedy
from pcatool.io.columns.layout import Layout
from pcatool.io.inspection.placeholders import Extremes, ScaleCodes
from pcatool.io.inspection.skipped import Skipped
from pcatool.io.inspection.totals import FileRows, Finding
from pcatool.io.names import is_named_by, spelled
from pcatool.io.tables.dropped_rows import NEGATION, Dropped, patterns_in
from pcatool.io.tables.inputs import Inputs
from pcatool.io.tables.mixture import MOST_WORDS, Mixture
from pcatool.records import Log, Reason
from pcatool.wording import listed, quoted

_MOST_FINDINGS = 50


class Inspection(NamedTuple):
    dropped: Dropped = Dropped()
    extremes: Extremes | None = None
    mixtures: Sequence[Mixture] = ()  # Of the layout's watched labels.
    open_files: Sequence[FileRows] = ()  # The first and the last, which other blocks may go on with.
    findings: Sequence[Finding] = ()  # In the files between them.
    has_sound_file: bool = False
    rounding_probe: Sample | None = None  # Only where steps will compute with the rows.
    scale_codes: ScaleCodes | None = None  # Only of the first block.
    longest_runs: Array | None = None  # Only for a monitor.
    skipped: Skipped = Skipped()

    def merge(self, other: Inspection) -> Inspection:
        probe = _either(self.rounding_probe, other.rounding_probe, Sample.merge)
        runs = _either(self.longest_runs, other.longest_runs, np.maximum)
        skipped = self.skipped.merge(other.skipped)
        if self.extremes is None or other.extremes is None:
            inspected = other if self.extremes is None else self
            return inspected._replace(
                dropped=self.dropped.merge(other.dropped), rounding_probe=probe, longest_runs=runs, skipped=skipped
            )
        files = [*self.open_files, *other.open_files]
        if (joint := len(self.open_files)) and other.open_files and files[joint - 1].file == files[joint].file:
            files[joint - 1 : joint + 1] = [files[joint - 1].merge(files[joint])]
        closed = [rows.finding() for rows in files[1:-1]]
        return Inspection(
            self.dropped.merge(other.dropped),
            self.extremes.merge(other.extremes),
            [ours.merge(theirs) for ours, theirs in zip(self.mixtures, other.mixtures, strict=True)],
            files[:1] + files[1:][-1:],
            sorted([*self.findings, *other.findings, *filter(None, closed)])[:_MOST_FINDINGS],
            self.has_sound_file or other.has_sound_file or None in closed,
            probe,
            self.scale_codes or other.scale_codes,
            runs,
            skipped,
        )

    def conclude(self, inputs: Inputs, layout: Layout, log: Log) -> None:
        """Ask or warn where there is cause."""
        for warning in inputs.warnings:
            log.warn(warning)
        self.skipped.conclude(log)
        self._refuse_totals(inputs)
        self._refuse_numeric_labels(inputs, layout)
        self.warn_of_codes(layout.features, log)
        for given in inputs.drop_lists:
            self._warn_of_unmatched(given, layout, log)

    def warn_of_codes(self, features: Sequence[str], log: Log) -> None:
        if self.extremes:
            self.extremes.warn(features, log)
        if self.scale_codes:
            self.scale_codes.warn(features, log)

    def _warn_of_unmatched(self, given: str, layout: Layout, log: Log) -> None:
        if given.strip() in self.dropped.patterns:
            return
        items = [item for item in patterns_in([given])[1:] or [given.strip()] if item not in self.dropped.patterns]
        excluded = [column.name for column in layout.columns if column.reason == Reason.EXCLUDED]
        items = [item for item in items if not (item.startswith(NEGATION) or _names_any(item, excluded))]
        if items:
            columns = [item for item in items if _names_any(item, layout.features)]
            cure = Cure("to leave out a column of the file", exclude=columns) if columns else None
            log.warn(f"--drop-rows: no row has the label {listed([quoted(item) for item in items])}", cure)

    def _refuse_totals(self, inputs: Inputs) -> None:
        last = [rows.finding() for rows in self.open_files]
        findings = sorted([*self.findings, *filter(None, last)])
        if not findings:
            return
        first, remedies = findings[0], list[Remedy]()
        them = "it" if len(findings) == 1 and max(first.footer_rows, len(first.names)) == 1 else "them"
        is_everywhere = not self.has_sound_file and None not in last and all(table.is_text for table in inputs)
        if is_everywhere and first.footer_rows and all(one.footer_rows == first.footer_rows for one in findings):
            footer = (inputs.reading.skip_footer or 0) + first.footer_rows
            remedies.append(Cure(f"to leave {them} out", skip_footer=footer))
        elif all(finding.names for finding in findings):
            names = list(dict.fromkeys(name for finding in findings for name in finding.names))
            if len(names) > 6:  # There may be more than were kept.
                names = [re.sub(r"(?i)^.+( (sub)?total)$|^((sub)?total ).+$", _as_glob, name) for name in names]
            remedies.append(Cure(f"to leave {them} out", drop_rows=list(dict.fromkeys(names))))
        else:
            remedies.append(f"remove {them} from the table")
        # Keeping such rows is never offered as the cure, since a script would take it blindly.
        keep = "--skip-footer 0 takes every row for a sample"
        place = ", ".join(filter(None, [inputs.table(first.file).name, first.place]))
        raise PcaError(f"{place}: {first.cause}", *remedies, keep)

    def _refuse_numeric_labels(self, inputs: Inputs, layout: Layout) -> None:
        """A column that began with words such as "pending" must not be lost to the labels."""
        for (name, start), seen in zip(layout.watched.items(), self.mixtures, strict=False):
            if (mixture := seen.merge(start._replace(numbers=0, texts=0))).is_numeric:
                cures = [
                    Cure("to carry it as a label", label=spelled(inputs.first.names, [inputs.first.names.index(name)]))
                ]
                if len(mixture.words) <= MOST_WORDS:
                    missing = Cure("to treat the text as missing", na_values=sorted(mixture.words))
                    cures.insert(mixture.texts > mixture.numbers, missing)
                raise PcaError(
                    f"{inputs.name}: column {quoted(name)} starts with text and goes on with numbers", *cures
                )


def _either[T](left: T | None, right: T | None, merge: Callable[[T, T], T]) -> T | None:
    if left is None or right is None:
        return right if left is None else left
    return merge(left, right)


def _names_any(item: str, names: Sequence[str]) -> bool:
    return any(is_named_by(name, item) for name in names)


def _as_glob(name: re.Match[str]) -> str:
    return f"*{name[1]}" if name[1] else f"{name[3]}*"
