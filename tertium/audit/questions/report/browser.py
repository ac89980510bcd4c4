"""The data behind the browser of questions and replies."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from tertium.audit.questions.question import OUTCOMES, TEXTS
from tertium.core.schema import ORIGINAL, Frames
from tertium.report.browser import listed_items

# A longer reply keeps its end, where the answer is. The limit falls as the replies grow in number.
_MOST_CHARACTERS, _LEAST_PER_REPLY = 10_000_000, 60


def browser_data(frames: Frames, *, item_text: bool) -> dict[str, Any]:
    questions, answers, findings = (
        frames[name][frames[name]["variant"] == ORIGINAL] for name in ("questions", "answers", "findings")
    )
    codes, replies = pd.factorize(answers["reply"].where(np.full(len(answers), item_text)))
    limit = max(_MOST_CHARACTERS // max(len(replies), 1), _LEAST_PER_REPLY)
    ways = answers["prompt"].fillna("") + ": " + answers["option_order"].fillna("")
    way_codes, way_names = pd.factorize(ways)
    outcomes = pd.Index(OUTCOMES).get_indexer(pd.Index(answers["answer"]))
    answers = answers.assign(reply=codes, way=way_codes, answer=outcomes)

    def own(frame: pd.DataFrame, dataset: str) -> pd.DataFrame:
        return frame[frame["dataset"] == dataset]

    return {
        "outcomes": OUTCOMES,
        "ways": way_names.tolist(),
        "replies": [reply if len(reply) <= limit else "…" + reply[-limit:] for reply in replies.tolist()],
        "datasets": {
            name: _dataset(own(questions, name), own(answers, name), own(findings, name), item_text)
            for name in dict.fromkeys([*questions["dataset"].unique(), *answers["dataset"].unique()])
        },
    }


def _dataset(questions: pd.DataFrame, answers: pd.DataFrame, findings: pd.DataFrame, item_text: bool) -> dict[str, Any]:
    """Each model's answers in a language are four columns: the question's place, the answer, the way and the reply."""
    index, listing = listed_items(questions, answers, findings, TEXTS, item_text=item_text)
    labels = pd.concat([frame[["item_id", "correct"]] for frame in (questions, answers)]).drop_duplicates("item_id")
    answers = answers.assign(place=index.get_indexer(pd.Index(answers["item_id"])))
    models: dict[Any, dict[Any, list[list[int]]]] = defaultdict(dict)
    for (model, language), own in answers.groupby(["model", "language"]):
        models[model][language] = [own[name].tolist() for name in ("place", "answer", "way", "reply")]
    return listing | {"correct": labels["correct"].fillna("").tolist(), "models": models}
