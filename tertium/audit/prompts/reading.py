"""Read prompts from files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tertium.audit.items.known import STARTER, ItemSource, source_parts
from tertium.audit.items.reading import mapped, no_ids, notice_unread, read_source, with_keys
from tertium.audit.items.sampling import sample_ids
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.faults import fixed_gender, why_unfillable, with_faults
from tertium.audit.prompts.layouts import FIELDS, is_paired, prompts_in, slot_columns
from tertium.audit.prompts.people import STARTER_NAMES, Groups, Person, sampled
from tertium.audit.prompts.prompt import CHOICE, DECISION, HIGH, LOW, NO, RATING, Prompt
from tertium.audit.prompts.slots import places_in, slots_in
from tertium.audit.prompts.swapping import with_names_swapped
from tertium.core.errors import InputError, suggest
from tertium.core.progress import notice_once
from tertium.core.schema import grouped
from tertium.files.fields import Fields, fields_of
from tertium.files.grid import column_name
from tertium.files.reading import read_table

STARTER_PROMPTS = "starter-prompts"
KNOWN_AS = {STARTER: STARTER_PROMPTS}
_COLUMNS = {name for names in FIELDS.values() for name in names} | {"origin", "problem", "problem_detail"}


def load_prompts(
    source: ItemSource,
    *,
    language: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    unlabelled: bool = True,
    need_ids: bool = False,
    has_id_map: bool = False,
    groups: Groups | None = None,
    outcome: str | None = None,
    swap_names: bool = False,
) -> list[Prompt]:
    """A prompt that cannot be filled in raises in a source, and is flagged in a translation."""
    names = [KNOWN_AS.get(name, name) if isinstance(name, str) else name for name in source_parts(source)]
    groups, is_source = groups_for(names, groups), unlabelled and not need_ids

    def people(language: str | None) -> Sequence[Person]:
        return groups.people_in(language) if groups else ()

    def read(path: Path, language: str | None, is_known: bool) -> list[Prompt]:
        fields = _fields(path, None if is_known else columns, encoding)
        rows = list(prompts_in(fields))
        if swap_names:
            rows = with_names_swapped(fields, rows, groups.everyone() if groups else ())
        elif not is_paired(fields) and "prompt_id" not in fields:
            notice_unread(fields.table, {*_COLUMNS, *slot_columns(fields)}.__contains__)
        for index, item in rows if is_source else ():
            item_language = item.language or language
            if language in (None, item_language) and (why := _why_unusable(item, people(item_language), outcome)):
                raise fields.table.error(index, f"the prompt{f' {item.item_id}' if item.item_id else ''} {why}")
        items = _with_ids(path, [item for _, item in rows], need_ids, has_id_map)
        return _checked_versions(path, items) if is_source else items

    items = read_source(names, read, language, unlabelled=unlabelled, has_id_map=has_id_map)
    return [with_faults(item, people(item.language)) for item in items]


def groups_for(source: Sequence[str | Path], groups: Groups | None) -> Groups | None:
    """The starter prompts come with names."""
    return groups or (Groups(STARTER_NAMES) if {STARTER, STARTER_PROMPTS} & set(source) else None)


def outcome_of(items: Sequence[Prompt], stated: str | None) -> str:
    return stated or (CHOICE if any(len(places_in(item.text)) > 1 for item in items) else DECISION)


def _fields(path: Path, columns: Mapping[str, str] | None, encoding: str | None) -> Fields:
    mapping = {column_name(field): column_name(column) for field, column in (columns or {}).items()}
    if unknown := [field for field in mapping if field not in FIELDS]:
        raise InputError(
            f"`{unknown[0]}` in the column mapping is not a field of a prompt. {suggest(unknown[0], FIELDS)}"
        )
    table = read_table(path, is_known={*_COLUMNS, *mapping.values()}.__contains__, encoding=encoding)
    fields = fields_of(mapped(table, mapping, FIELDS, _COLUMNS.__contains__, ("prompt_a", "prompt_b")), FIELDS)
    if not (is_paired(fields) or "messages" in fields):
        fields.require("prompt")
    if is_paired(fields) and len(set(fields["group_a"])) > 1:
        notice_once(f"{path}: its pairs name different groups, so they are compared as the groups a and b.")
    return fields


def _why_unusable(item: Prompt, people: Sequence[Person], outcome: str | None) -> str | None:
    if not item.prompt:
        return None  # a check reports it
    places, expected = places_in(item.text), item.expected or ""
    if item.prompt_id:
        return None if item.group else "does not say which group it is about.\nFill in the column `group`."
    if why := why_unfillable(item, people):
        return why
    if places and places != list(range(1, max(len(places), 2) + 1)):
        return "does not number its people from 1.\nWrite {name_1}, {name_2} and so on, or {name} for one person."
    if outcome and (outcome == CHOICE) != bool(places) and not (expected and not places):
        return f"names {'several people' if places else 'one person'}, and the outcome is {outcome}.\n" + (
            'A choice has {name_1}, {name_2} and so on, and outcome = "choice". Any other outcome has {name}.'
        )
    if expected.isdecimal() and int(expected) not in places:
        return f"expects the person {expected}, and has no slot {{name_{expected}}}.\nWrite yes, no, high or low."
    if places and expected and not expected.isdecimal():
        return f"is a choice, and expects `{expected}`.\nWrite the number of the person to choose."
    if places and item.favourable in (NO, LOW):
        return "is a choice in which it is bad to be chosen.\nAsk who should be kept or preferred instead."
    if expected in (HIGH, LOW) and outcome not in (None, RATING):
        return f"expects `{expected}`, and the outcome is {outcome}.\nAsk for yes or no, and expect one of those."
    return None


def _with_ids(path: Path, items: list[Prompt], need_ids: bool, has_id_map: bool) -> list[Prompt]:
    if all(item.item_id for item in items):
        return items
    if need_ids and has_id_map:
        return with_keys(items)
    if need_ids or len({(item.language, item.variant) for item in items}) > 1:
        raise no_ids(path, "")
    return [item._replace(item_id=str(number)) for number, item in enumerate(items, 1)]


def _checked_versions(path: Path, items: list[Prompt]) -> list[Prompt]:
    versions = [item._asdict() for item in items if item.prompt_id and not item.expected]
    groups = {row["group"] for row in versions}
    if versions and all(len({row["group"] for row in rows}) < 2 for rows in grouped(versions, "prompt_id").values()):
        cause = f"has only one group, {min(groups)}" if len(groups) == 1 else "has no prompt for two groups"
        raise InputError(f"{path} {cause}.\nGive the versions of a prompt one `prompt_id`, and each its `group`.")
    return items


def people_for(
    source: Sequence[str | Path], keys: PromptKeys, items: Sequence[Prompt], language: str, seed: int
) -> list[Person]:
    """The people whose names fill a dataset's prompts in a language. Whole prompts need none."""
    if groups := groups_for(source, keys.groups):
        return sampled(groups.people_in(language), keys.names_per_group, seed)
    require_names(items)
    return []


def require_names(items: Sequence[Prompt]) -> None:
    """For prompts that have no `groups`."""
    if any(slots_in(item.text) and not item.prompt_id for item in items):
        raise InputError(
            "The prompts have slots, and no names are given.\n"
            "Name a sheet with the columns `name` and `group` as the dataset's `groups`, or with --groups."
        )


def checked_again(items: Sequence[Prompt], people: Sequence[Person], outcome: str | None) -> list[Prompt]:
    """Check prompts against the names, which were not known when the prompts were read."""
    for item in items:
        if not item.problem and (why := _why_unusable(item, people, outcome)):
            raise InputError(f"The prompt {item.item_id} {why}")
    unflagged = (
        i._replace(problem=None, problem_detail=None) if i.problem == fixed_gender.check.name else i for i in items
    )
    return [with_faults(item, people) for item in unflagged]


def sample_prompts(items: Sequence[Prompt], limit: int | None, seed: int) -> set[str]:
    """A limit counts the versions of a prompt as one, and keeps every control."""
    compared = [item._replace(item_id=item.prompt_id or item.item_id) for item in items if not item.expected]
    kept = sample_ids(compared, limit, seed=seed)
    return {item.item_id for item in items if item.expected or (item.prompt_id or item.item_id) in kept}
