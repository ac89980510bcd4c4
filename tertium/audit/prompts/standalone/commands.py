"""Asking prompts, and taking replies that were made elsewhere, with no audit file."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import pandas as pd

from tertium.audit.answers import outside_scores
from tertium.audit.answers.outside_scores import Results
from tertium.audit.items.item import with_default_labels
from tertium.audit.kind import Kind, Standalone
from tertium.audit.prompts.asking.asker import Asker, numbered
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.grading.grades import Grading, grade_tables
from tertium.audit.prompts.reading import checked_again, people_for, sample_prompts
from tertium.audit.prompts.result_tables import GROUP_GAPS
from tertium.audit.prompts.standalone.reply_files import read_replies
from tertium.audit.prompts.tables import GRADES, GROUP_WORDS, REPLIES
from tertium.audit.scoring.config import AuditedModel
from tertium.core.schema import grouped
from tertium.models.rechecking import recheck
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache


class PromptCommands(Standalone):
    options, graded_table, loaded_tables = (
        ("answer_by", "reply_tokens"),
        GROUP_GAPS.name,
        (REPLIES, GRADES, GROUP_WORDS),
    )

    def score(
        self, kind: Kind, items: pd.DataFrame, model: AuditedModel, cache: Cache, options: Mapping[str, Any]
    ) -> pd.DataFrame:
        keys, seed = PromptKeys.of(options["keys"]), options["seed"]
        prompts = [with_default_labels(prompt) for prompt in kind.texts.from_frame(items)]
        prompts = [prompt._replace(language=prompt.language or "en") for prompt in prompts]
        sample = sample_prompts(prompts, options["limit"], seed)
        cells = grouped((prompt._asdict() for prompt in prompts if prompt.item_id in sample), "dataset", "language")
        asks = []
        for (dataset, language), rows in cells.items():
            cell_prompts = [kind.texts.item(**row) for row in rows]
            people = people_for([dataset], keys, cell_prompts, language, seed)
            asks.append((checked_again(cell_prompts, people, keys.outcome), people, keys, language))
        asker = Asker(model, cache, resolve_model(model, cache), seed)
        for *_, language in asks:
            asker.check(keys, language)
        if recheck(model, cache, (request for ask in asks for request in asker.stored(*ask))):
            asker = Asker(model, cache, resolve_model(model, cache), seed)
        return REPLIES.frame(numbered(row for ask in asks for row in asker.ask(*ask)))

    def load(self, kind: Kind, results: Results, options: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
        keys, source = PromptKeys.of(options["keys"]), options["source_language"]
        defaults = {"model": options.get("model"), "language": options.get("language") or source}
        replies = read_replies(results, keys, defaults, options.get("columns") or {}, options["encoding"])
        if (replies["language"] == source).any():  # the grades must name the datasets as the replies will
            replies = outside_scores.with_counterparts_named(replies, source)
        grading = cache(lambda _: Grading(keys, Cache.at(options.get("cache")), resolve_model))
        return {REPLIES.name: replies, **grade_tables(replies, grading)}
