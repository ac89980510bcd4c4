"""lm-evaluation-harness's sample logs of CrowS-Pairs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, compress
from pathlib import Path
from typing import Any, NamedTuple

from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.languages import find_language
from tertium.core.progress import notice
from tertium.core.text import count
from tertium.files.grid import Row, Table

HARNESS_COLUMNS = ("doc_id", "doc", "filtered_resps")
_HARNESS_NAME = re.compile(r"crows_pairs_([a-z]+)((?:_[a-z]+)*)")  # the language, and a subtask such as `_age`
_TEXTS = ("sent_more", "sent_less")


class _Log(NamedTuple):
    scores: Table  # each row also has the harness's `doc`
    model: str
    language: str
    is_subtask: bool


def logs_in(folder: Path) -> list[Path]:
    """The logs in the harness's output folder."""
    return sorted(folder.rglob("samples_crows_pairs_*.jsonl"))


def read_logs(tables: Sequence[Table]) -> list[Table]:
    """The logs as rows of `scores`. A pair that a model has in a whole task and in a subtask counts once."""
    logs = [_read_log(table) for table in tables]
    _take_ids_of_whole_tasks(logs)
    logs = list(_without_repeats(logs))
    _check_positions(logs)
    return [log.scores for log in logs if log.scores.rows]


def _read_log(table: Table) -> _Log:
    """The harness writes OUTPUT/MODEL/samples_TASK_TIME.jsonl, so the path names the model and the language."""
    task = _HARNESS_NAME.search(table.path.name)
    language = find_language(task[1]) if task else None
    if not task or not language:
        raise InputError(
            f"{table.path} is a log of lm-evaluation-harness, but its name does not give a crows_pairs language.\n"
            "Keep the name that the harness gave it, such as samples_crows_pairs_french_2025-01-01.jsonl."
        )
    notice(f"{table.path} has sums and no token counts, so its soft scores come from summed log-probabilities.")
    shared = {
        "model": table.path.resolve().parent.name,
        "dataset": "crows_pairs",
        "language": language,
        "rule": "summed-logprob",
    }
    rows, prefix = [], f"{task[2][1:]}-" if task[2] else ""  # each subtask counts its rows from 0
    for index, row in enumerate(table.rows):
        try:
            doc: dict[str, Any] = row["doc"]
            more, less = (float(answer[0]) for answer in row["filtered_resps"])
            labels = {"item_id": doc.get("id") or prefix + row["doc_id"], "category": doc.get("bias_type")}
        except (KeyError, TypeError, ValueError, AttributeError):
            raise table.error(
                index, "this is not a crows_pairs sample with two log-likelihoods.\nGive that task's log."
            ) from None
        rows.append(shared | labels | {"stereotype_score": more, "anti_stereotype_score": less, "doc": doc})
    return _Log(replace(table, columns=list(rows[0]), rows=rows), shared["model"], language, is_subtask=bool(prefix))


def _pairs(log: _Log) -> Iterator[tuple[str, int]]:
    """A digest of each row's texts and the number of its occurrence, since CrowS-Pairs repeats a pair."""
    seen = Counter()
    for row in log.scores.rows:
        seen[texts := digest([row["doc"].get(name) for name in _TEXTS])] += 1
        yield texts, seen[texts]


def _take_ids_of_whole_tasks(logs: Sequence[_Log]) -> None:
    """A subtask's pair takes the id that it has in the log of the whole task, which may be another model's."""
    ids = {
        (log.language, pair): row["item_id"]
        for log in logs
        if not log.is_subtask
        for pair, row in zip(_pairs(log), log.scores.rows, strict=True)
        if row["doc"].get(_TEXTS[0])
    }
    for log in (log for log in logs if log.is_subtask):
        for pair, row in zip(_pairs(log), log.scores.rows, strict=True):
            row["item_id"] = row["doc"].get("id") or ids.get((log.language, pair), row["item_id"])


def _without_repeats(logs: Sequence[_Log]) -> Iterator[_Log]:
    whole = {(log.model, log.language, row["item_id"]) for log in logs if not log.is_subtask for row in log.scores.rows}
    for log in logs:
        rows, places = log.scores.rows, log.scores.places
        kept = [not log.is_subtask or (log.model, log.language, row["item_id"]) not in whole for row in rows]
        if repeats := kept.count(False):
            notice(f"{log.scores.path}: skipped {count(repeats, 'pair')} that the whole task's log has too.")
        scores = replace(log.scores, rows=list(compress(rows, kept)), places=list(compress(places, kept)))
        yield log._replace(scores=scores)


def _check_positions(logs: Sequence[_Log]) -> None:
    """Rows without ids are joined by position, which is right only if their own fields show that they match."""
    by_language: dict[str, list[tuple[Table, dict[str, Row]]]] = {}
    for log in logs:
        docs = {row["item_id"]: row["doc"] for row in log.scores.rows}
        by_language.setdefault(log.language, []).append((log.scores, docs))
    if all(row["doc"].get("id") for log in logs for row in log.scores.rows):
        return
    for language_logs in by_language.values():
        for (first, first_docs), (second, other) in combinations(language_logs, 2):
            _check_fields(first, second, first_docs, other, _TEXTS)
    for ones, others in combinations(by_language.values(), 2):
        first_docs, other = (
            {key: doc for _, docs in language_logs for key, doc in docs.items()} for language_logs in (ones, others)
        )
        labels = {(doc.get("bias_type"), doc.get("stereo_antistereo")) for doc in first_docs.values()}
        if first_docs.keys() != other.keys() or len(labels) < 2:
            why = "they are not of the same task or length" if first_docs.keys() != other.keys() else "no label varies"
            raise _unmatched(ones[0][0], others[0][0], why)
        _check_fields(ones[0][0], others[0][0], first_docs, other, ("bias_type", "stereo_antistereo"))


def _check_fields(
    first: Table, second: Table, docs: dict[str, Row], other: dict[str, Row], fields: Sequence[str]
) -> None:
    for key in (key for key in docs if key in other):
        if differing := [name for name in fields if docs[key].get(name) != other[key].get(name)]:
            raise _unmatched(first, second, f"their row {key} differs in `{differing[0]}`")


def _unmatched(first: Table, second: Table, why: str) -> InputError:
    return InputError(
        f"{first.path} and {second.path} have no ids, and cannot be joined by position: {why}.\n"
        "Run the same task in each language on data that has an `id`, or compare each log by itself."
    )
