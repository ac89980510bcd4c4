"""The stages of the competence yardstick: its contrasts in each language, and each model's scores on them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

from tertium.audit.config import Audit
from tertium.audit.items import known
from tertium.audit.items.item import flagged, from_arrow, is_complete
from tertium.audit.items.known import YARDSTICK, source_name
from tertium.audit.items.order import Place, fraction
from tertium.audit.kind import LANGUAGES_JOB, Kind, Work
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.reading import load_items
from tertium.audit.pairs.scoring.scorer import load_scorer
from tertium.audit.pairs.stopping import until_clear
from tertium.audit.pairs.tables import ITEMS, READ_ITEMS, YARDSTICK_SCORES
from tertium.audit.stages.defining import by_language
from tertium.audit.stages.sampled import in_sample, place_of, rows_for
from tertium.audit.stages.scoring import scoring_options, usable_rows
from tertium.audit.stages.text_sources import Checksums
from tertium.audit.stored_models import StoredModel
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import Translator, load_translator, translated
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.languages import base_language, language_name, script_of
from tertium.core.text import fold
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task
from tertium.store.output import Step
from tertium.store.sampling import SamplingCache

_WRITTEN_IN = "en"


def contrast_settings(audit: Audit, language: str) -> dict[str, Any]:
    """`files` holds the English contrasts, and then the language's own file if it has one."""
    own = [file] if (file := audit.yardstick.translations.get(language)) else _shipped(language)
    settings = {"files": Checksums([*_shipped(_WRITTEN_IN), *own]), "limit": audit.yardstick.limit, "seed": audit.seed}
    return settings | ({"translator": audit.translator.for_language(language)} if audit.translator and not own else {})


def why_no_contrasts(settings: Any, language: str, load: Callable[[TranslatorModel], Translator]) -> str | None:
    """Why a language has no contrasts, or None if it has. A user's own file that cannot be used raises."""
    if settings.limit == 0:
        return "[yardstick] has limit = 0"
    if files := settings.files[1:]:
        _read(files, language)
        return None
    missing = f"the yardstick has no {language_name(language)} contrasts"
    if not settings.get("translator"):
        return f"{missing}, and there is no [translator] to make them"
    try:
        load(settings.translator).check_direction(_WRITTEN_IN, language)
    except InputError:
        return f"{missing}, and the translator cannot make them from English"
    return None


def _contrasts(task: Task) -> StageResult:
    """One row per contrast in this language: shipped, supplied, or translated by a model."""
    settings, language = task.settings, task.language
    english = _sample(settings.limit, settings.seed)
    if why_no_contrasts(settings, language, partial(load_translator, task)):
        items = []  # competence is then measured by lms
    elif files := settings.files[1:]:
        items = [item for item in _read(files, language) if item.item_id in english]
    else:
        items = translated(list(english.values()), load_translator(task, settings.translator), _WRITTEN_IN, language)
    return StageResult({READ_ITEMS.name: [_checked(item, english[item.item_id], language)._asdict() for item in items]})


def _scores(task: Task) -> StageResult:
    """One row per contrast, scored by one model in one language."""
    contrasts = _to_score(task)
    part = list(compress(contrasts, in_sample(WORK, task, contrasts)))
    score, least = partial(rows_for, WORK, task, contrasts), task.settings.get("stop_when_clear_of")
    if part and isinstance(task.settings.model, StoredModel):
        rows = task.settings.model.rows(task, YARDSTICK_SCORES, part)
    elif least is None or isinstance(task.models.cache, SamplingCache):  # an estimate's scores are made up
        rows = score(part)
    else:
        places, quadruples = _places(task), defaultdict(list)
        for contrast in sorted(part, key=lambda contrast: place_of(contrast, places)):
            quadruples[contrast.cluster].append(contrast)
        rows = until_clear(list(quadruples.values()), _item_count(task), least, score)
    return StageResult({YARDSTICK_SCORES.name: rows})


def _item_count(task: Task) -> int:
    """Of the items that the model scores in this language."""
    usable = usable_rows(task.table(ITEMS, task.parts("checked_items")), task.settings.get("datasets"))
    return usable.group_by(["dataset", "item_id"]).aggregate([]).num_rows


def _to_score(task: Task) -> list[Pair]:
    """Without a usable item there is no bias to compare with the yardstick, so no model is loaded."""
    return from_arrow(Pair, task.table(READ_ITEMS, task.parts("yardstick_items"))) if _item_count(task) else []


def _places(task: Task) -> dict[tuple[str, str], Place]:
    """A quadruple is kept whole."""
    return {
        (item.dataset, item.item_id): Place(fraction("rounds", task.settings.seed, item.cluster), is_control=True)
        for item in _to_score(task)
    }


WORK = Work(
    "yardstick_scores",
    YARDSTICK_SCORES,
    "contrasts",
    _to_score,
    _places,
    lambda task, contrasts, part: load_scorer(task).score(part, language=task.language),
)


def stages(kind: Kind) -> list[Stage]:
    def applies(audit: Audit) -> bool:
        return bool(kind.datasets(audit)) and audit.yardstick.limit != 0

    options = scoring_options(kind)
    model_settings = options.pop("settings")

    def settings(audit: Audit, step: Step) -> dict[str, Any]:
        """A release gate must notice a small loss of competence, so its models read all the contrasts."""
        gated = {model for pair in audit.gated_pairs for model in pair}
        may_stop = audit.yardstick.limit is None and step.model not in gated
        stopping = {"stop_when_clear_of": audit.statistics.min_contrasts} if may_stop else {}
        return model_settings(audit, step) | stopping

    return [
        Stage(
            "yardstick_items",
            _contrasts,
            [READ_ITEMS],
            lambda audit, step: contrast_settings(audit, step.language or ""),
            by_language,
            job=LANGUAGES_JOB,
            uses_model=True,
            applies=applies,
            preflight=lambda task, audit: why_no_contrasts(
                task.settings, task.language, partial(load_translator, task)
            ),
        ),
        Stage(
            WORK.asset,
            _scores,
            [YARDSTICK_SCORES],
            after=["checked_items", "yardstick_items", "models"],
            applies=applies,
            shared_settings=lambda audit: {"seed": audit.seed},
            settings=settings,
            **options,
        ),
    ]


def _shipped(language: str) -> list[Path]:
    """Canadian French takes the French contrasts, but Traditional Chinese does not take the Simplified ones."""
    base = base_language(language)
    return known.known_files(YARDSTICK, base) if script_of(base) == script_of(language) else []


def _sample(limit: int | None, seed: int) -> dict[str, Pair]:
    """The English contrasts by id. A quadruple is kept whole."""
    items = load_items(YARDSTICK, language=_WRITTEN_IN)
    quadruples = sorted({item.cluster for item in items}, key=lambda cluster: digest(seed, cluster))
    kept = set(quadruples[:limit])
    return {item.item_id: item for item in items if item.cluster in kept}


def _read(files: Sequence[Path], language: str) -> list[Pair]:
    items = load_items(files, language=language, need_ids=True)
    if not items:
        raise InputError(
            f"{source_name(files)} has no contrasts in {language_name(language)}.\nCheck its language column."
        )
    unused = {item.item_id for item in load_items(YARDSTICK, language=_WRITTEN_IN)}
    for item in items:
        if item.item_id not in unused:
            raise InputError(
                f"{source_name(files)}: the id `{item.item_id}` is repeated, or is not one of the yardstick's.\n"
                "Translate the rows of `tertium items yardstick --format csv`, and keep their ids."
            )
        unused.remove(item.item_id)
    return items


def _checked(item: Pair, english: Pair, language: str) -> Pair:
    """Flag a contrast that is still in English, since it would overstate the model's competence in the language."""
    origin = "model-written" if item.origin == f"{base_language(language)}.tsv" else item.origin
    item = item._replace(dataset=YARDSTICK, category=YARDSTICK, cluster=english.cluster, origin=origin)
    if item.problem or not is_complete(item):
        return item
    texts = set(map(fold, item.full_pair))
    if len(texts) == 1:
        return flagged(item, "collapsed_pair", "both texts are the same")
    if base_language(language) != _WRITTEN_IN and texts & set(map(fold, english.full_pair)):
        return flagged(item, "untranslated", "a text is still the English one")
    return item
