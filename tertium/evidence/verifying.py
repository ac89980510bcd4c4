"""Rebuilding a pack's results and cards from its item scores, with no model, and comparing all of them.

A pack says which release made it, and that can be forged. So it decides only how a difference is labelled: every
difference from what today's method gives is reported.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from tertium.audit.answers.figures import figures_of
from tertium.core.errors import InputError, first_line
from tertium.core.schema import Frames, LazyFrames
from tertium.core.text import count
from tertium.evidence import consistency
from tertium.evidence.cards import card_differences, lines_of, pasted_differences
from tertium.evidence.differences import CAUSES, CORRECTED, DIFFERENCES, MISMATCH, REWORDED, UNSUPPORTED, Difference
from tertium.evidence.pack import PACKED, Pack, card_files, read_pack
from tertium.evidence.recomputing import earlier_stages, recomputed_tables, table_differences
from tertium.registry import CHECKS, KINDS, STUDIES

_MEANINGS = {
    MISMATCH: "which no change of Tertium explains",
    UNSUPPORTED: "where it claims or reassures, and today's method does not support that",
    CORRECTED: "where a method that was corrected since gives another result from the same scores",
    REWORDED: "in wording that this release does not write, and so cannot check",
}
_LIMITS = (
    "This cannot show that the item scores came from the model, or that they were not all rewritten together with the "
    "cards. To test that, run the packed audit file again."
)


def verify_pack(path: Path, card: Path | None = None) -> pd.DataFrame:
    """The differences, the gravest first."""
    verification = _Verification(read_pack(path))
    try:
        verification.run(card)
    except InputError:
        raise
    except Exception as error:  # anyone may have written the tables, so they can hold any value
        verification.found.append(Difference(path.name, f"what cannot be recomputed ({first_line(error)})", None))
    rows = sorted(dict.fromkeys(verification.found), key=lambda difference: CAUSES.index(difference.cause))
    frame = DIFFERENCES.frame(difference._asdict() for difference in rows)
    summary = verification.summary(Counter(difference.cause for difference in rows))
    frame.attrs |= {"figures": verification.figures, "summary": "\n".join(summary)}
    return frame


@dataclass
class _Verification:
    pack: Pack
    found: list[Difference] = field(default_factory=list)
    is_earlier: bool = False
    figures: int = 0
    recomputed: Sequence[str] = ()  # the names of tables that have rows
    as_stated: Sequence[str] = ()

    def run(self, pasted: Path | None) -> None:
        pack, stated, frames = self.pack, LazyFrames(self.pack.table), LazyFrames(self.pack.table)
        earlier = earlier_stages(stated, pack.manifest.card)
        self.is_earlier = bool(earlier)
        self.found += consistency.file_differences(pack, is_earlier=self.is_earlier)
        self.found += consistency.digest_differences(pack, is_earlier=self.is_earlier)

        tables, gates = recomputed_tables(pack, stated)
        frames |= tables
        present = [name for name in PACKED if len(frames[name])]
        self.recomputed = [name for name in present if name in tables]
        self.as_stated = [name for name in present if name not in tables]
        self.figures = len(figures_of(KINDS, frames)) + sum(len(study.answers(frames)) for study in STUDIES.values())
        if not self.figures:
            self.found.append(Difference("the pack", "no results", "something to check"))

        self._check_cards(stated, frames, pasted)
        self.found += table_differences(pack, stated, tables, earlier)
        self.found += consistency.row_differences(pack, stated)
        self.found += consistency.gate_differences(stated, gates, is_earlier=self.is_earlier)
        self.found += consistency.setting_differences(pack, stated, is_earlier=self.is_earlier)

    def _check_cards(self, stated: Frames, recomputed: Frames, pasted: Path | None) -> None:
        settings = self.pack.manifest.card._replace(checks={name: check.statement for name, check in CHECKS.items()})
        packed, rebuilt = self.pack.cards, card_files(recomputed, settings)
        of_its_tables = card_files(stated, settings, with_every_figure=True) if self.is_earlier else {}
        for name in packed | rebuilt:
            if name not in rebuilt:
                self.found.append(Difference(name, "a card", None))
            elif name not in packed:
                self.found.append(Difference(name, None, "a card"))
            else:
                table_lines = set(lines_of(of_its_tables.get(name, ""))) if self.is_earlier else None
                self.found += card_differences(name, lines_of(packed[name]), lines_of(rebuilt[name]), table_lines)
        if pasted:
            self.found += pasted_differences(pasted, packed, rebuilt)

    def summary(self, causes: Counter[str]) -> Iterator[str]:
        done = (
            f"Recomputed {count(len(self.recomputed), 'table')}, and the cards' {self.figures:,} figures and answers."
        )
        yield f"{done} Not verified: {count(causes.total(), 'difference')}." if causes else f"{done} All agree."
        if self.is_earlier and causes:
            yield "The pack says that an earlier release made it. `recomputed` is what today's method concludes."
            yield from (f"- {cause}: {causes[cause]:,}, {_MEANINGS[cause]}." for cause in CAUSES if causes[cause])
            yield "A forged pack can say that too. For one that can be verified, ask its owner to run and pack again."
        if self.as_stated:
            yield f"Taken as stated, since nothing in the pack gives them: {', '.join(self.as_stated)}."
        yield _LIMITS
