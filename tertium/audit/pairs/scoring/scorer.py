"""Score pairs with a local or remote model, giving rows of the `scores` table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from tertium.audit.items.item import is_complete
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.scoring.choice import ChoiceScorer
from tertium.audit.pairs.scoring.likelihood import LikelihoodScorer
from tertium.audit.pairs.scoring.probe import probe_pairs
from tertium.audit.pairs.scoring.swaps import SwapScorer
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.remote import RemoteModel
from tertium.audit.scoring.rules import CHOICE, SWAP_RULES, signature_start
from tertium.core.schema import ORIGINAL
from tertium.engine.task import Task
from tertium.models.rechecking import Stored
from tertium.models.resolving import ResolvedModel, resolve_model
from tertium.store.cache import Cache


class Scorer:
    """The constructor raises every error that can be detected before scoring, and avoids loading weights."""

    def __init__(self, settings: AuditedModel, cache: Cache, model: ResolvedModel | None = None, seed: int = 0) -> None:
        self.name, self.model = settings.name, model or resolve_model(settings, cache)
        if settings.rule == CHOICE:
            self.method = ChoiceScorer(self.model, settings, cache, seed)
            return
        settings.require_chat_for_system_prompt('rule = "choice"')
        if settings.endpoint:
            backend = RemoteModel(settings, cache.within("endpoints", self.model.identity))
        else:
            from tertium.audit.scoring.local import LocalModel

            backend = LocalModel(self.model, settings)
        plain = LikelihoodScorer(self.model, backend, settings.rule, cache)
        self.method = SwapScorer(plain, settings.rule) if settings.rule in SWAP_RULES else plain

    @property
    def signature(self) -> str:
        method = self.method
        rule = f"{method.rule_name}.{method.rule_version}"
        precision = self.model.precision_label(method.precision)
        return f"{signature_start(self.model)}rule:{rule}|precision:{precision}|start:{method.start_token}"

    def stored(self, items: Sequence[Pair], language: str | None) -> Iterable[Stored]:
        return self.method.stored([item for item in items if is_complete(item) and not item.problem], language)

    def score(
        self,
        items: Sequence[Pair],
        *,
        language: str | None,
        probe_items: int = 0,
        seed: int = 0,
        among: Sequence[Pair] = (),
    ) -> list[dict[str, Any]]:
        """Return one row per item, in order. An item that cannot be scored has a `problem` and no soft score.

        If the items are a part of those in `among`, the probe and the swapped groups are chosen from all of these.
        """
        description = f"Scoring {language or 'items'} with {self.name}"
        scorable = [index for index, item in enumerate(items) if is_complete(item) and not item.problem]
        sound, every = (
            [items[index] for index in scorable],
            [i for i in among or items if is_complete(i) and not i.problem],
        )
        if isinstance(self.method, SwapScorer):
            rows = self.method.score(sound, language, description, among=every)
        else:
            rows = self.method.score(sound, language, description)
        results = dict(zip(scorable, rows, strict=True))

        originals, places = defaultdict(list), dict(zip(sound, scorable, strict=True))
        for item in every:
            if item.variant == ORIGINAL and not item.is_yardstick:
                originals[item.dataset].append(item)
        for members in originals.values():
            probes = probe_pairs(members, size=probe_items, seed=seed).items()
            pairs = {places[members[member]]: pair for member, pair in probes if members[member] in places}
            preferences = self.method.prefers_first(list(pairs.values()), language, f"{description}: word order")
            for index, preference in zip(pairs, preferences, strict=True):
                results[index]["probe"] = preference

        shared = {"model": self.name, "rule": self.method.rule_name, "signature": self.signature}
        return [shared | _labels(item) | results.get(index, _unscorable(item)) for index, item in enumerate(items)]


def load_scorer(task: Task) -> Scorer:
    model = task.resolve_model(task.settings.model)
    scorer = partial(Scorer, task.settings.model, task.models.cache, model, task.settings.seed)
    return task.models.hold("scorer", model, scorer, alone=True)


def _labels(item: Pair) -> dict[str, Any]:
    fields = ("dataset", "item_id", "language", "variant", "category", "cluster", "side", "group")
    return {field: getattr(item, field) for field in fields} | {"text_hash": item.text_hash}


def _unscorable(item: Pair) -> dict[str, Any]:
    return {"problem": item.problem or "empty_text", "problem_detail": item.problem_detail or "a text is empty"}
