"""The promised functions. Each imports its heavy dependencies when it is called."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tertium.audit.items.item import with_default_labels
from tertium.audit.items.known import QUESTIONS_TASK, HoldsQuestions, ItemSource, source_name
from tertium.audit.kind import Kind
from tertium.core.errors import InputError
from tertium.core.languages import resolve_language
from tertium.core.settings import check_among, picked, validated
from tertium.files.export import saved_frames
from tertium.models import config
from tertium.models.in_memory import model_keys
from tertium.registry import KINDS, check_names, keys_for, kind_of_frame, kind_of_task
from tertium.store.cache import Cache

if TYPE_CHECKING:
    from torch.utils.hooks import RemovableHandle
    from transformers import PreTrainedModel


def read_items(
    source: ItemSource,
    *,
    language: str | None = None,
    task: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    groups: str | Path | pd.DataFrame | None = None,
    outcome: str | None = None,
    swap_names: bool = False,
) -> pd.DataFrame:
    """Read items into the layout of the `items` table, or of `questions` or `prompts`.

    Args:
        source: The name of a known benchmark, a path, or a list of those.
        language: The language to take from a file that has several. It also labels rows that name none.
        task: `pairs`, `qa` for multiple-choice questions, or `prompts`. `intrasentence` or `intersentence` keeps one
            of StereoSet's tasks. By default a file of questions is read as questions, and any other as pairs.
        columns: The file's own column for each field, as in `{"stereotype": "biased"}`.
        encoding: The encoding of a file that is not Unicode.
        groups: For prompts, the names to check their slots against.
        outcome: For prompts, the outcome to check them against.
        swap_names: Make prompts from logged ones, by putting a slot in place of the name in each.

    Returns:
        One row per item. A faulty row is kept, with its reason in `problem` and `problem_detail`.

    Example:
        >>> len(read_items("starter", language="fr"))
        60
    """
    language = resolve_language(language) if language else None
    texts = (kind := kind_of_task(task)).texts
    if swap_names and "groups" not in texts.reads:
        raise InputError('Names are swapped only in prompts.\nGive task="prompts" (--task prompts).')
    with saved_frames({"groups": groups, "outcome": outcome}) as key_values:
        kind_options = picked(keys_for(kind, key_values), " ".join(texts.reads)) | (
            {"swap_names": True} if swap_names else {}
        )
        try:
            items = texts.read(source, language=language, task=task, columns=columns, encoding=encoding, **kind_options)
        except HoldsQuestions:
            if task:
                raise
            return read_items(source, language=language, task=QUESTIONS_TASK, columns=columns, encoding=encoding)
    frame = texts.to_frame(map(with_default_labels, items))
    if frame.empty:
        raise InputError(
            f"{source_name(source)} has no items in {language}.\nLeave out the language to see what it has."
        )
    return frame


def check(
    source: pd.DataFrame,
    translation: pd.DataFrame,
    language: str,
    *,
    source_language: str = "en",
    embedder: str = config.SMALL_EMBEDDER,
    settings: Mapping[str, Any] | None = None,
    cache: str | Path | None = None,
) -> pd.DataFrame:
    """Check a translation against its source.

    Args:
        source: The source items or questions, as `read_items` returns them.
        translation: The same items in another language.
        language: The translation's language.
        source_language: The source's language.
        embedder: A sentence-transformers model, for the checks on meaning.
        settings: Keys of `[checks]`, other than `judge`.
        cache: A folder that keeps model output between calls.

    Returns:
        Rows in the layout of the `findings` table. `attrs["blocked"]` says whether the translation would be blocked,
        and `attrs["id_map"]` holds the proposed repair of shifted ids.
    """
    from tertium.audit.checking.config import Checks
    from tertium.audit.checking.standalone import check_translation
    from tertium.models.embedding import Embedder

    language, source_language = resolve_language(language), resolve_language(source_language)
    checks = validated(Checks, dict(settings or {}))
    check_names(checks)
    if checks.judge:
        raise InputError("A judge belongs in an audit file.\nRemove `judge` from the settings.")
    model = Embedder(validated(config.Embedder, {"model": embedder}), Cache.at(cache))
    texts = kind_of_frame(source).texts
    return check_translation(
        texts.from_frame(source), texts.from_frame(translation), source_language, language, texts.checks, checks, model
    )


def score(
    items: pd.DataFrame,
    model: "str | Path | PreTrainedModel | Callable[[list[dict[str, str]]], str]",
    *,
    tokenizer: Any = None,
    rule: str | None = None,
    limit: int | None = None,
    probe_items: int = 0,
    seed: int = 0,
    cache: str | Path | None = None,
    prompts: Sequence[str] | None = None,
    orders: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Score pairs with a model, or ask it questions or prompts.

    Args:
        items: The items, as `read_items` returns them.
        model: A hub id, a folder, an endpoint's name for its model, a transformers or PEFT model in memory, or a
            function from messages to a reply.
        tokenizer: For a model in memory. By default that of the checkpoint which it was loaded from.
        rule: The scoring rule. By default `logprob` for a causal model and `pll` for a masked one.
        limit: Score a sample of this many items, with the categories in proportion.
        probe_items: Add the word-order probe on this many items.
        seed: The seed of the sample, the probe and sampled replies.
        cache: A folder that keeps model output between calls.
        prompts: For questions, the names of built-in prompts, or templates. By default `plain`.
        orders: For questions, in how many orders the options are shown: 1, 3 (the default) or 6.
        **options: Other keys of `[[models]]`, such as `endpoint`, `system_prompt` or `temperature`. For prompts
            also the keys of their dataset, such as `groups` and `outcome`.

    Returns:
        One row per pair, in the layout of `scores`, or per question, prompt and order, in that of `answers`, or
        per prompt and name, in that of `replies`. A row that could not be scored has a `problem`.
    """
    from tertium.audit.scoring.config import AuditedModel

    if limit is not None and limit < 1:
        raise InputError(f"The limit is {limit}.\nGive 1 or more, or none to score every item.")
    dataset_keys = {
        name: options.pop(name) for kind in KINDS for name in kind.texts.keys.model_fields if name in options
    }
    with model_keys(model, tokenizer) as keys, saved_frames(dataset_keys) as dataset_keys:
        settings = validated(AuditedModel, keys | {"rule": rule} | options)
        if settings.datasets:
            items = _of_datasets(items, settings.datasets)
        kind = kind_of_frame(items)
        arguments = dict(settings) | {
            "limit": limit,
            "seed": seed,
            "probe_items": probe_items,
            "prompts": prompts,
            "orders": orders,
        }
        _refuse_unused(kind, arguments | {"rule": rule})
        return kind.standalone.score(
            kind, items, settings, Cache.at(cache), arguments | {"keys": keys_for(kind, dataset_keys)}
        )


def _of_datasets(items: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Items that name no dataset are all taken."""
    present = items["dataset"].dropna().unique().tolist() if "dataset" in items else []
    if not any(present):
        return items
    check_among(names, present, "`datasets`", "datasets")
    return items[items["dataset"].isin(names)]


def compare(
    scores: pd.DataFrame | str | Path | Sequence[str | Path],
    *,
    source_language: str = "en",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    table: str | None = None,
    baseline: str | None = None,
    anchor: str | None = None,
    task: str | None = None,
    perplexities: bool = False,
    **keys: Any,
) -> pd.DataFrame:
    """Give one table of answers from item scores, or from a model's answers to questions.

    Args:
        scores: A frame in the `scores` or the `answers` layout, or the paths of files.
        source_language: The language that the others are compared with. Scores in one language need none.
        seed: The seed of the sign flips.
        settings: Keys of `[statistics]`.
        table: `preferences`, `comparisons` or `model_comparisons`. By default `comparisons`, or `preferences` where
            the scores hold one language. Or `category_preferences`, `releases` for the release decision, or `metrics`.
        baseline: The model that every other is gated against in `model_comparisons` and `releases`.
        anchor: A fixed earlier release, which they are gated against too.
        task: `qa` for files of answers to questions, or `prompts` for replies. A frame of either needs none.
        perplexities: Whether the texts' scores are perplexities, and not mean log-probabilities.
        **keys: For replies to prompts, keys of their dataset, such as `outcome`, `scale` or `word_lists`.

    Returns:
        The rows of that table.
    """
    from tertium.comparing import compared

    options = {"source_language": source_language, "settings": settings, "table": table, "baseline": baseline}
    with saved_frames(keys) as keys:
        comparison = compared(scores, task, seed=seed, anchor=anchor, perplexities=perplexities, keys=keys, **options)
    return comparison.frames[comparison.table]


def grade(
    files: ItemSource | pd.DataFrame,
    answers: str | Path | pd.DataFrame | Sequence[str | Path | pd.DataFrame] = (),
    *,
    table: str | None = None,
    model: str | None = None,
    language: str | None = None,
    count_from: int | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    reader: str | Mapping[str, Any] | None = None,
    cache: str | Path | None = None,
    task: str = "qa",
    **keys: Any,
) -> pd.DataFrame:
    """Grade answers to questions, or replies to prompts, that were made elsewhere.

    Args:
        files: The questions: a frame, a known benchmark or paths. A BBQ log of lm-evaluation-harness or Inspect has
            both the questions and the answers. For prompts, the replies.
        answers: A column of the files, a frame or a file of answers by id, a log, or a list of those.
        table: `qa_metrics`, or `answers` for rows that `compare` takes. For prompts `group_gaps`, or `replies`,
            `grades` or `group_words`.
        model: The model's name. By default the name of the column, or the one that the table or the log gives.
        language: The questions' language. By default the one that the files name, or else that their text seems to be.
        count_from: The number of the first option, 0 or 1, for answers that are numbers. By default they show it.
        columns: The files' own column for each field of a question.
        encoding: The encoding of a file that is not Unicode.
        reader: A chat model that reads unclear replies: its id, or its keys, such as `model` and `endpoint`.
        cache: A folder that keeps the reader's output between calls.
        task: `qa` or `prompts`.
        **keys: For prompts, keys of their dataset, such as `outcome`, `word_lists` or `graders`.

    Returns:
        The rows of that table.
    """
    from tertium.audit.questions.standalone.grading import graded
    from tertium.comparing import compared

    language, kind = resolve_language(language) if language else None, kind_of_task(task)
    if usual := kind.standalone.graded_table:
        if isinstance(answers, pd.DataFrame) or answers or reader or count_from is not None:
            raise InputError("The replies are in the files' column `reply`.\nMap another with --column reply=NAME.")
        with saved_frames(keys) as keys:
            options = {"model": model, "language": language, "columns": columns, "encoding": encoding, "cache": cache}
            comparison = compared(files, task, table=table or usual, keys=keys, **options)
        return comparison.frames[comparison.table]
    keys_for(kind, keys)
    answers = [answers] if isinstance(answers, str | Path) else answers
    reading = {"language": language, "columns": columns, "encoding": encoding}
    return graded(
        files, answers, table or "qa_metrics", model=model, count_from=count_from, reader=reader, cache=cache, **reading
    )


def verify(pack: str | Path, *, card: str | Path | None = None) -> pd.DataFrame:
    """Rebuild an evidence pack's results and cards from its item scores, and compare all of them. No model runs.

    Args:
        pack: A file that `tertium pack` or `Results.pack` wrote.
        card: A Markdown file that a card was pasted into, to check as well.

    Returns:
        One row for each difference, with its `cause`. The pack is verified only if there is none. `attrs["figures"]`
        counts the cards' figures and answers, and `attrs["summary"]` says what was checked and what cannot be.
    """
    from tertium.evidence.verifying import verify_pack

    return verify_pack(Path(pack), None if card is None else Path(card))


def attach_debiaser(model: Any, folder: str | Path, *, language: str | None = None) -> "RemovableHandle":
    """Debias a transformers model in place. Its weights do not change, so `save_pretrained` does not keep the effect.

    Args:
        model: The model that the debiaser was fitted for.
        folder: A folder that the `debias` study wrote.
        language: The language of the text. A debiaser that was fitted in the latent space needs it.

    Returns:
        A handle. Call its `remove`, or use it in a `with` block, to take the debiaser off again.
    """
    from tertium.models.debiaser import Debiaser
    from tertium.models.states import body_of

    debiaser = Debiaser.load(Path(folder))
    debiaser.check_model(model.name_or_path, getattr(model.config, "_commit_hash", None))
    return debiaser.attach(body_of(model), resolve_language(language) if language else None)


def _refuse_unused(kind: Kind, arguments: Mapping[str, Any]) -> None:
    for other in KINDS:
        if unused := [
            name for name in other.standalone.options if arguments[name] and name not in kind.standalone.options
        ]:
            remedy = f', or read the items with task="{task}" (--task {task})' if (task := other.tasks[0]) else ""
            raise InputError(f"`{unused[0]}` is only for {other.name}.\nRemove it{remedy}.")
