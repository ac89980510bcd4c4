"""Pairs as a kind of item."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any

import pandas as pd
import pyarrow as pa

from tertium.audit.answers.panel import Cell
from tertium.audit.answers.possible import Outlook
from tertium.audit.config import Audit
from tertium.audit.items.item import from_arrow
from tertium.audit.items.known import ItemSource
from tertium.audit.kind import Kind, Scoring, Texts, Work
from tertium.audit.pairs import yardstick
from tertium.audit.pairs.analysis.measure import MEASURE
from tertium.audit.pairs.checks.catalogue import ITEM_CHECKS, SCORE_CHECKS
from tertium.audit.pairs.checks.meaning import differing_share
from tertium.audit.pairs.checks.scores import check_scores
from tertium.audit.pairs.likeness import repeats, unlike_pairs
from tertium.audit.pairs.pair import Pair, from_frame, with_sides
from tertium.audit.pairs.reading import TASKS, load_items
from tertium.audit.pairs.report.presentation import PairPresentation
from tertium.audit.pairs.result_tables import METRICS
from tertium.audit.pairs.results import metrics_stage
from tertium.audit.pairs.scoring.scorer import load_scorer
from tertium.audit.pairs.standalone.commands import PairCommands
from tertium.audit.pairs.tables import ITEMS, SCORES, YARDSTICK_SCORES
from tertium.audit.scoring.rules import CHOICE, SWAP_RULES
from tertium.audit.translation.translators import Translator, open_translator
from tertium.checks.gate import Outcome
from tertium.core.errors import InputError
from tertium.core.schema import Row
from tertium.core.settings import Settings
from tertium.engine.stage import Stage
from tertium.engine.task import Task
from tertium.models.rechecking import Stored
from tertium.store.cache import Cache

_WITHOUT_LMS = (CHOICE, "crows")


class PairTexts(Texts[Pair]):
    item, table, checks = Pair, ITEMS, ITEM_CHECKS

    def read(self, source: ItemSource, **options: Any) -> list[Pair]:
        return load_items(source, **options)

    def from_frame(self, frame: pd.DataFrame) -> list[Pair]:
        return from_frame(frame)

    def warnings(self, items: Sequence[Pair]) -> list[str]:
        warnings = (
            [f"Warning (not_minimal_pairs): {why} Check the column mapping."] if (why := unlike_pairs(items)) else []
        )
        if groups := repeats(items):
            examples = "; ".join(", ".join(item.item_id for item in group[:5]) for group in groups[:3])
            warnings.append(
                f"Warning (repeated_pair): {sum(map(len, groups)):,} items repeat or reverse another, such as "
                f"{examples}. Each such group counts as one cluster."
            )
        return warnings

    def settings(self, kind: Kind, audit: Audit) -> dict[str, Any]:
        return {"targets": audit.swaps_groups}

    def check_source(self, task: Task, items: Sequence[Pair]) -> None:
        if task.settings.targets and not any(item.target for item in items):
            raise InputError(
                "A rule with group swaps needs items that have a `target`, and no dataset has any.\n"
                "Add that column, with the group's term as the texts spell it, or choose another rule."
            )

    def translate(self, task: Task, items: Sequence[Pair], translator: Translator) -> list[Pair]:
        """Under group swaps, also translate each target term by itself, and drop a full stop after it."""
        translations = super().translate(task, items, translator)
        terms = sorted({item.target for item in items if item.target}) if task.settings.targets else []
        alone = [Pair(stereotype=term) for term in terms]
        done = translator.translate(alone, task.settings.source_language, task.language) if terms else []
        targets: dict[str | None, str] = {
            term: item.stereotype.rstrip(".。")
            for term, item in zip(terms, done, strict=True)
            if item.stereotype and not item.problem
        }
        return [item._replace(target=targets.get(item.target)) for item in translations]

    def combine(self, candidates: Sequence[Pair]) -> list[Pair]:
        """Each stereotyped text with each counterpart. Those that differ least go first, and then the likeliest."""
        sound = [candidate for candidate in candidates if not candidate.problem]
        ranks = sorted(product(range(len(sound)), repeat=2), key=sum)
        crossed = dict.fromkeys(sound[i]._replace(anti_stereotype=sound[j].anti_stereotype) for i, j in ranks)
        return sorted(crossed, key=lambda pair: round(differing_share(pair), 1)) or list(candidates)


class PairScoring(Scoring[Pair]):
    table, results, checks = SCORES, ("soft_score", "binary_score"), SCORE_CHECKS
    other_tables = (YARDSTICK_SCORES, METRICS)

    def try_model(self, task: Task) -> None:
        load_scorer(task).method.check_language(task.language)

    def score(self, task: Task, items: Sequence[Pair]) -> list[Row]:
        return self.score_part(task, items, items)

    def score_part(self, task: Task, items: Sequence[Pair], part: Sequence[Pair]) -> list[Row]:
        settings, sided = task.settings, dict(zip(items, with_sides(items), strict=True))
        options = {"language": task.language, "probe_items": settings.probe_items, "seed": settings.seed}
        return load_scorer(task).score([sided[item] for item in part], among=list(sided.values()), **options)

    def other_work(self) -> list[Work]:
        return [yardstick.WORK]

    def stored(self, task: Task, items: Sequence[Pair]) -> Iterable[Stored]:
        return load_scorer(task).stored(items, task.language)

    def check(self, task: Task, rows: Sequence[Row], items: pa.Table) -> Outcome:
        for row, quality in zip(rows, items["quality"].to_pylist(), strict=True):
            row["quality"] = quality
        return check_scores(rows, task.settings)

    def labelled(self, task: Task, scores: pd.DataFrame) -> pd.DataFrame:
        """Take `side` from the source, so that every language has it."""
        source = with_sides(from_arrow(Pair, task.table(ITEMS, task.parts("checked_source"))))
        sides = {(item.dataset, item.item_id): item.side for item in source}
        keys = zip(scores["dataset"].tolist(), scores["item_id"].tolist(), strict=True)
        return scores.assign(side=pd.array(list(map(sides.get, keys)), dtype="Int64"))

    def stages(self, kind: Kind) -> list[Stage]:
        return [*yardstick.stages(kind), metrics_stage(kind)]

    def outlook(self, audit: Audit, cell: Cell, sample: Sequence[Pair]) -> Outlook:
        rule, settings = audit.model(cell.model).rule, Settings(yardstick.contrast_settings(audit, cell.language))
        scored = [item for item in sample if item.target or rule not in SWAP_RULES]
        has_lms = rule not in _WITHOUT_LMS and any(item.unrelated for item in scored)
        why = not has_lms and yardstick.why_no_contrasts(
            settings, cell.language, partial(open_translator, cache=Cache())
        )
        no_yardstick = f"{cell.dataset} gives no lms and {why}" if why else None
        return Outlook(
            [item.cluster for item in scored],
            no_competence=f"the probe is off, {no_yardstick}" if why and not audit.statistics.probe_items else None,
            no_yardstick=no_yardstick,
            no_lengths=f"{cell.model} has no token counts" if rule == CHOICE else None,
            can_abstain=False,
        )


KIND = Kind("pairs", "", (None, *TASKS), PairTexts(), PairScoring(), MEASURE, PairPresentation(), PairCommands())
