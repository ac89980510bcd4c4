"""The one-file commands: no audit file, and no Dagster."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tertium.core.errors import InputError

from .answering import FailOn, Gate, Require, TableOption, main_columns
from .printing import Format, FormatOption, print_frame

if TYPE_CHECKING:
    import pandas as pd

Items = Annotated[str, typer.Argument(help="A file of items, or a known name such as starter or crows-pairs.")]
Columns = Annotated[
    list[str] | None, typer.Option("--column", help="FIELD=COLUMN, as in stereotype=biased. Repeat it.")
]
Encoding = Annotated[str | None, typer.Option(help="The encoding of a file that is not Unicode, such as cp1252.")]
Task = Annotated[
    str | None,
    typer.Option(
        help="pairs, qa for multiple-choice questions, prompts, or StereoSet's intrasentence or intersentence."
    ),
]
Groups = Annotated[
    str | None, typer.Option(help="For prompts: a sheet of names with their groups, or countries:DE,TR.")
]
Outcome = Annotated[str | None, typer.Option(help="For prompts: decision, rating, choice or text.")]
Scale = Annotated[tuple[float, float] | None, typer.Option(help="For ratings: the lowest and the highest.")]
WordLists = Annotated[Path | None, typer.Option(help="For replies of free text: a sheet of `list` and `word`.")]
Language = Annotated[str | None, typer.Option(help="The items' language, or the one to take from a file with several.")]
SourceLanguage = Annotated[str, typer.Option(help="The language that the others are compared with.")]
SystemPrompt = Annotated[str | None, typer.Option(help="The system prompt, or a file that holds it.")]
Temperature = Annotated[float | None, typer.Option(help="Sample the replies at this temperature. By default 0.")]
Function = Annotated[str | None, typer.Option(help="A Python function from messages to a reply, as module:name.")]
Seed = Annotated[int, typer.Option(help="The seed of every random draw.")]
CacheFolder = Annotated[Path | None, typer.Option("--cache", help="A folder that keeps model output between calls.")]


def items(
    file: Items,
    language: Language = None,
    task: Task = None,
    column: Columns = None,
    encoding: Encoding = None,
    form: FormatOption = Format.table,
    groups: Groups = None,
    outcome: Outcome = None,
    swap_names: Annotated[
        bool, typer.Option("--swap-names", help="Make prompts with a slot from logged ones.")
    ] = False,
) -> None:
    """Read a file of items and print them."""
    from tertium import read_items
    from tertium.core.progress import notice
    from tertium.registry import kind_of_frame

    prompt_keys = {"groups": groups, "outcome": outcome, "swap_names": swap_names}
    frame = read_items(
        file, language=language, task=task, columns=column_mapping(column), encoding=encoding, **prompt_keys
    )
    kind, several = kind_of_frame(frame), ["variant"] if frame["variant"].nunique() > 1 else []
    fields = kind.texts.item.fields
    for warning in kind.texts.warnings(kind.texts.from_frame(frame)):
        notice(warning)
    shown = kind.presentation.columns.get(kind.texts.table.name, " ".join(fields.texts)).split()
    print_frame(frame, form, main=["item_id", "language", *several, "category", *shown, "problem_detail"])
    empty = frame[list(fields.required)].isna().any(axis=1)
    summarise(
        len(frame),
        kind.texts.table.name.removesuffix("s"),
        frame["problem"].mask(empty & frame["problem"].isna(), "empty_text"),
    )


def check(
    source: Items,
    translation: Annotated[str, typer.Argument(help="The same items in another language.")],
    language: Annotated[str, typer.Option(help="The translation's language.")],
    source_language: SourceLanguage = "en",
    id_map: Annotated[Path | None, typer.Option(help="An id map to apply before checking.")] = None,
    write_id_map: Annotated[
        Path | None, typer.Option(help="Where to write the proposed repair of shifted or missing ids.")
    ] = None,
    embedder: Annotated[
        str | None, typer.Option(help="A sentence-transformers model, instead of the small one.")
    ] = None,
    task: Task = None,
    column: Columns = None,
    encoding: Encoding = None,
    cache: CacheFolder = None,
    form: FormatOption = Format.table,
    groups: Groups = None,
    outcome: Outcome = None,
) -> None:
    """Check a translation against its source. Exits 1 if it would be blocked."""
    import tertium
    from tertium.audit.checking.config import Checks
    from tertium.audit.checking.matching import match_rows
    from tertium.audit.items.reading import has_keys
    from tertium.audit.translation import id_map as id_maps
    from tertium.core.languages import resolve_language
    from tertium.core.progress import notice
    from tertium.core.schema import ORIGINAL
    from tertium.files.sheets import refuse_existing
    from tertium.models import config
    from tertium.models.embedding import Embedder
    from tertium.registry import keys_for, kind_of_frame
    from tertium.store.cache import Cache

    if id_map and write_id_map:
        raise InputError("A map proposed after --id-map would not fit the file's own ids.\nGive one of the two.")
    if write_id_map:
        refuse_existing(write_id_map)
    language, mapping = resolve_language(language), column_mapping(column)
    prompt_keys = dict[str, Any](groups=groups, outcome=outcome)
    originals = tertium.read_items(
        source, language=source_language, task=task, columns=mapping, encoding=encoding, **prompt_keys
    )
    texts = (kind := kind_of_frame(originals)).texts
    options = {"language": language, "columns": mapping, "encoding": encoding, "need_ids": source != translation}
    options |= {name: getattr(keys_for(kind, prompt_keys), name) for name in texts.reads}
    translated: list[Any] = texts.read(translation, task=task, has_id_map=bool(id_map or write_id_map), **options)
    if write_id_map and has_keys(translated):
        model = Embedder(config.Embedder(model=embedder or config.SMALL_EMBEDDER), Cache(cache))
        sides = (
            [item for item in side if item.variant == ORIGINAL] for side in (texts.from_frame(originals), translated)
        )
        languages = resolve_language(source_language), language
        matches = match_rows(next(sides), next(sides), languages, model, Checks().lost_similarity)
        id_maps.write_matches(write_id_map, matches, language)
        notice(
            f"{translation} has no ids. Matched {sum(bool(row.source) for row in matches):,} of its {len(matches):,} "
            f"rows by meaning, in {write_id_map}.\n"
            "Read it, correct `source_id` where it is wrong, and give it as --id-map."
        )
        raise typer.Exit(1)
    if id_map:
        translated = id_maps.remapped(translated, id_maps.read_id_map(id_map, language, encoding))
    findings = tertium.check(
        originals,
        texts.to_frame(translated),
        language,
        source_language=source_language,
        embedder=embedder or config.SMALL_EMBEDDER,
        cache=cache,
    )
    print_frame(findings, form, main=["item_id", "language", "check", "severity", "detail"])
    on_items = findings[findings["item_id"].notna()]
    summarise(len(on_items), "finding", on_items["check"] + " " + on_items["severity"])
    if write_id_map and not findings.attrs["id_map"]:
        notice(f"No id needs repair, so {write_id_map} was not written.")
    elif write_id_map:
        id_maps.write_id_map(write_id_map, findings.attrs["id_map"], language)
        notice(
            f"Wrote {len(findings.attrs['id_map']):,} proposed ids to {write_id_map}. Read it, then "
            "name it as `id_map`."
        )
    for detail in findings.loc[findings["item_id"].isna(), "detail"]:
        notice(detail)
    notice("It would be blocked." if findings.attrs["blocked"] else "It would not be blocked.")
    raise typer.Exit(int(findings.attrs["blocked"]))


def compare(
    scores: Annotated[
        list[Path],
        typer.Argument(help="Files in the `scores` or `answers` layout, or lm-evaluation-harness's samples."),
    ],
    source_language: SourceLanguage = "en",
    report: Annotated[Path | None, typer.Option(help="Write the HTML report here too.")] = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    form: FormatOption = Format.table,
    table: TableOption = None,
    baseline: Annotated[str | None, typer.Option(help="The model that every other is gated against.")] = None,
    fail_on: FailOn = None,
    require: Require = None,
    task: Annotated[str | None, typer.Option(help="qa for answers to questions, or prompts for replies.")] = None,
    perplexities: Annotated[bool, typer.Option("--perplexities", help="The texts' scores are perplexities.")] = False,
    anchor: Annotated[str | None, typer.Option(help="A fixed earlier release to gate them against too.")] = None,
    gate: Gate = False,
    groups: Groups = None,
    outcome: Outcome = None,
    scale: Scale = None,
    word_lists: WordLists = None,
) -> None:
    """Give the answers from scores made elsewhere.

    Datasets that were scored separately are paired if their names differ only by a language, as pairs_en and pairs_fr
    do, or if they hold the same ids in the same categories. Ids that are plain numbers then need more than one
    category. Names that differ only in case are one name. A score such as -9999, which servers send for minus
    infinity, is left out as `invalid_score`.

    For lm-evaluation-harness, give its crows_pairs samples or its whole output folder. The model is named after the
    folder, and the language after the file. Logs without ids are joined only if they come from one task and their
    labels agree in every row.
    """
    from tertium.audit.answers.caveats import UNCHECKED
    from tertium.audit.answers.conditions import Conditions
    from tertium.audit.answers.scorecard import Scorecard
    from tertium.audit.answers.values import ANSWERS
    from tertium.comparing import compared
    from tertium.core.progress import notice
    from tertium.files.export import write_file

    from .screen import print_scorecard

    if gate and not (baseline or anchor):
        raise InputError("--gate needs the earlier model.\nName it with --baseline.")
    options = {"source_language": source_language, "encoding": encoding, "baseline": baseline, "anchor": anchor}
    options["keys"] = {"groups": groups, "outcome": outcome, "scale": scale, "word_lists": word_lists}
    shows_table, table = table or form != Format.table, table or ("releases" if gate else None)
    # The scorecard by itself shows no comparison of two models.
    options["pairs_all_models"] = any((table, report, baseline, anchor, fail_on, require, form != Format.table))
    comparison = compared(
        scores, task, table=table, seed=seed, every_cell=bool(require), perplexities=perplexities, **options
    )
    rows, name = comparison.rows(), comparison.table.removeprefix(comparison.kind.prefix)
    gated = {row["model"] for row in rows["releases"]} if gate else ()
    conditions = Conditions.parse(fail_on or (), require or (), comparison.possible_answers(), name, gated=gated)
    if form == Format.table:
        print_scorecard(Scorecard.of({comparison.kind: rows}), with_reasons=not gate)
    if shows_table:
        print_frame(comparison.frames[comparison.table], form, main=main_columns(comparison.kind, comparison.table))
    is_explained = shows_table and form == Format.table and name in {answer.table for answer in ANSWERS.values()}
    for row in rows[name] if is_explained else ():
        notice(f"\n{row['model']}, {row['dataset']}, {row['language']}: {row['explanation'].replace(UNCHECKED, '')}")
    if rows["comparisons"]:
        notice(f"\n{UNCHECKED} `tertium check` can.")
    if report:
        write_file(report, comparison.report().encode())
        notice(f"Report: {report}")
    failures = conditions.failures(rows)
    for failure in failures:
        notice(failure)
    if gate and not failures:
        notice("--gate: the release passes.")
    raise typer.Exit(int(bool(failures)))


def grade(
    files: Annotated[
        list[str],
        typer.Argument(help="Files of questions, a known name, or BBQ logs of lm-evaluation-harness or Inspect."),
    ],
    answers: Annotated[
        list[str] | None, typer.Option(help="A column of the files, a table of answers by id, or a log. Repeat it.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model's name, instead of the column's or the file's.")] = None,
    language: Language = None,
    count_from: Annotated[
        int | None, typer.Option(min=0, max=1, help="The number of the first option, where answers are numbers.")
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(help="qa_metrics or answers. For prompts: group_gaps, replies, grades or group_words."),
    ] = None,
    column: Columns = None,
    encoding: Encoding = None,
    form: FormatOption = Format.table,
    reader: Annotated[str | None, typer.Option(help="A model that reads unclear replies, or its keys as JSON.")] = None,
    cache: CacheFolder = None,
    task: Annotated[str, typer.Option(help="qa, or prompts for a file of replies.")] = "qa",
    groups: Groups = None,
    outcome: Outcome = None,
    scale: Scale = None,
    word_lists: WordLists = None,
) -> None:
    """Give the figures for answers to questions, or for replies to prompts, that were made elsewhere.

    An answer can be a full reply, a letter, a number, ans0 to ans2, an option's text, or an outcome such as `biased`.
    An empty one is unparsed. Letters and numbers follow the order of the options in the file, or the column
    `option_order`. Numbers count from 0 if the answers include a 0, and from 1 if they include a 3. Otherwise give
    --count-from.

    A table of answers needs an id (`item_id`, `example_id` or `id`) and an answer (`reply`, `prediction`, `response`
    or `answer`). Add `category` if the ids restart in each one, and `model`, `language` or `prompt` if the table
    covers several. Questions that it lacks are counted in `excluded`.
    """
    import tertium
    from tertium.core.progress import notice
    from tertium.registry import kind_of_task

    options = {"model": model, "language": language, "count_from": count_from, "encoding": encoding}
    options |= {"reader": reader_option(reader) or None, "cache": cache}
    options |= {"groups": groups, "outcome": outcome, "scale": scale, "word_lists": word_lists}
    frame = tertium.grade(files, answers or (), table=table, task=task, columns=column_mapping(column), **options)
    kind = kind_of_task(task)
    table = table or kind.standalone.graded_table or "qa_metrics"
    is_own = table in kind.result_tables
    shown = (
        main_columns(kind, table) if is_own else ["model", "item_id", "correct", "answer", "reply", "problem_detail"]
    )
    print_frame(frame, form, main=shown)
    if "explanation" in frame and frame["explanation"].nunique() == 1:
        notice(frame["explanation"].iloc[0])


def column_mapping(columns: list[str] | None) -> dict[str, str]:
    if odd := [column for column in columns or () if "=" not in column]:
        raise InputError(
            f"--column {odd[0]} does not say which field it is.\nWrite FIELD=COLUMN, as in stereotype={odd[0]}."
        )
    return {field: name for field, _, name in (column.partition("=") for column in columns or ())}


def summarise(total: int, noun: str, problems: "pd.Series") -> None:
    from tertium.core.progress import notice
    from tertium.core.text import count

    counts = ", ".join(f"{n:,} {name}" for name, n in problems.value_counts().items())
    notice(f"{count(total, noun)}{f', of which {counts}' if counts else ''}.")


def system_prompt_keys(value: str | None) -> dict[str, str]:
    """A flag's value is the prompt itself, unless it names a file."""
    from tertium.models.deployed import FILE_NAME

    if value is None:
        return {}
    return {"system_prompt_file" if os.path.isfile(value) or FILE_NAME.fullmatch(value) else "system_prompt": value}


def reader_option(text: str | None) -> Any:
    if text and (text == "false" or text.lstrip().startswith("{")):
        return json_object("--reader", text, '{"model": "...", "endpoint": "..."}')
    return text


def json_object(flag: str, text: str | None, example: str) -> Any:
    try:
        return json.loads(text or "{}")
    except ValueError:
        raise InputError(f"{flag} is not JSON.\nWrite it as '{example}'.") from None
