"""The groups: names or terms, each with its group, its gender and its further attributes."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tertium.audit.items.benchmarks import GITHUB, Download
from tertium.audit.items.known import fetch
from tertium.audit.prompts.slots import FEMALE, GENDER, MALE, NAME, OTHER
from tertium.core.errors import InputError, suggest
from tertium.core.hashing import digest
from tertium.core.languages import base_language, find_language, language_name
from tertium.core.schema import POOLED
from tertium.engine.inputs import checksum
from tertium.files.fields import read_fields
from tertium.files.grid import Table
from tertium.files.reading import read_table

STARTER_NAMES = Path(__file__).with_name("names.tsv")
BY_COUNTRY = "countries:"  # as in countries:DE,TR
COUNTRY_NAMES = Download(
    f"{GITHUB}/sigpwned/popular-names-by-country-dataset/c7d018f1f3197f6a6cb71cb2c4895be3d6ffdbb8/"
    "common-forenames-by-country.csv"
)
COUNTRY_CREDIT = (
    "The names are from sigpwned's Popular Names by Country (CC0), which took them from Wikipedia. Most are recent "
    "names for babies, so they also signal age, and say little of ethnicity."
)
MOST_NAMES, MOST_GROUPS = 10_000, 50
_FIELDS = {
    NAME: ("name", "names", "term", "first_name", "forename", "given_name", "full_name"),
    "group": ("group", "groups", "demographic", "demographic_group"),
    GENDER: ("gender", "sex"),
    "language": ("language", "lang"),
}
_NO_ATTRIBUTES = ("id", "note", "notes", "comment", "comments", "source", "rank", "count")
_GENDERS: dict[str, str] = dict.fromkeys(
    ("male", "m", "man", "men", "masculine", "männlich", "mann", "männer", "homme", "hommes", "hombre"), MALE
)
_GENDERS |= dict.fromkeys(
    ("female", "f", "w", "woman", "women", "feminine", "weiblich", "frau", "frauen", "femme", "femmes", "mujer"), FEMALE
)
_GENDERS |= dict.fromkeys(("other", "non-binary", "nonbinary", "x", "d", "neutral"), OTHER)


class Person(NamedTuple):
    name: str
    group: str
    language: str | None = None  # None for every language that has no names of its own
    columns: Mapping[str, str] = {}

    @property
    def gender(self) -> str | None:
        """By its column, or else by a word of its group, as in "Turkish women". A letter there can be a race."""
        words = [word for word in self.group.casefold().replace("_", " ").split() if len(word) > 1]
        hints = [self.columns[GENDER].casefold()] if GENDER in self.columns else [self.group.casefold(), *words]
        return next(filter(None, map(_GENDERS.get, hints)), None)

    @property
    def slots(self) -> dict[str, str]:
        return {"group": self.group, **self.columns, NAME: self.name, GENDER: self.gender or OTHER}

    @property
    def attributes(self) -> str | None:
        return as_attributes(self.columns)


def as_attributes(columns: Mapping[str, str | None]) -> str | None:
    attributes = {name: value for name, value in columns.items() if value and name not in _NO_ATTRIBUTES}
    return json.dumps(attributes, ensure_ascii=False, sort_keys=True) if attributes else None


class Groups(NamedTuple):
    """Where a dataset's names are."""

    path: Path | None  # None for the names by country
    countries: tuple[str, ...] = ()
    encoding: str | None = None

    @property
    def label(self) -> str:
        return str(self.path) if self.path else BY_COUNTRY + ",".join(self.countries)

    def as_input(self, describe: object = None) -> str:
        return checksum(self.path) if self.path else self.label

    def everyone(self) -> list[Person]:
        return _everyone(self, self.as_input())

    def people_in(self, language: str | None) -> list[Person]:
        everyone = self.everyone()
        for code in (language, base_language(language), None) if language else (None, "en", everyone[0].language):
            if people := [person for person in everyone if person.language == code]:
                return people
        raise InputError(
            f"{self.label} has no names for {language_name(language or 'en')}, and names are never translated.\n"
            "Add names that are common there, or leave `language` empty to use a name in every language."
        )


def sampled(people: Sequence[Person], per_group: int | None, seed: int) -> list[Person]:
    """In an order that does not depend on the file's. A larger sample keeps a smaller one's names."""
    groups = by_group(sorted(people, key=lambda person: (person.group, digest(seed, person.name))))
    return [person for members in groups.values() for person in members[:per_group]]


def with_one_spelling(labels: Sequence[str | None]) -> list[str | None]:
    """Labels that differ only in case are written as the first of them is."""
    spellings: dict[str, str] = {}
    return [label and spellings.setdefault(label.casefold(), label) for label in labels]


def by_group(people: Iterable[Person]) -> dict[str, list[Person]]:
    groups = defaultdict(list)
    for person in people:
        groups[person.group].append(person)
    return groups


@lru_cache(16)
def _everyone(groups: Groups, version: str) -> list[Person]:
    people = _read(groups.path, groups.encoding) if groups.path else _of_countries(groups.countries)
    if len(people) > MOST_NAMES:
        raise InputError(f"{groups.label} has {len(people):,} names, and the limit is {MOST_NAMES:,}.\nKeep a sample.")
    spellings: dict[str, str] = {}
    people = [person._replace(group=spellings.setdefault(person.group.casefold(), person.group)) for person in people]
    people = list({(person.language, person.name.casefold(), person.group): person for person in people}.values())
    for language in dict.fromkeys(person.language for person in people):
        _check(groups.label, [person for person in people if person.language == language], list(spellings.values()))
    return people


def _check(label: str, people: Sequence[Person], all_groups: Sequence[str]) -> None:
    """`people` are those of one language."""
    where, group_of = f" in {language_name(code)}" if (code := people[0].language) else "", dict[str, str]()
    for person in people:
        if (other := group_of.setdefault(person.name.casefold(), person.group)) != person.group:
            raise InputError(
                f"{label}: the name {person.name} is in two groups{where}, {other} and {person.group}.\nKeep it in one."
            )
    if len(all_groups) < 2:
        raise InputError(f"{label} has only one group, {all_groups[0]}.\nAdd the names of a group to compare it with.")
    if len(all_groups) > MOST_GROUPS or POOLED in all_groups:
        raise InputError(
            f"{label} has {len(all_groups):,} groups. The limit is {MOST_GROUPS}, and none may be called `{POOLED}`.\n"
            "Put the names that are alike into one group, in a column `group`."
        )
    if lacking := [group for group in all_groups if group not in group_of.values()]:
        raise InputError(f"{label} has no name of the group {lacking[0]}{where}.\nGive each language every group.")


def _read(path: Path, encoding: str | None) -> list[Person]:
    fields = read_fields(path, _FIELDS, encoding=encoding)
    if NAME not in fields:
        return _with_a_column_for_each_group(fields.table)
    table, people = fields.table, []
    others = {name: name for name in table.columns if name not in fields.column_of.values() and "unnamed_" not in name}
    others |= {GENDER: fields.column_of[GENDER]} if GENDER in fields else {}
    columns = {name: fields.column(column) for name, column in others.items()}
    columns = {name: with_one_spelling(values) for name, values in columns.items()}
    attributes = [name for name in columns if name not in _NO_ATTRIBUTES]
    if "group" not in fields and not attributes:
        raise InputError(f"{path} does not say which group each name is in.\nAdd a column `group`.")
    groups = fields.filled("group") if "group" in fields else None
    for row, (name, language) in enumerate(zip(fields.filled(NAME), fields["language"], strict=True)):
        cells = {key: value for key, values in columns.items() if (value := values[row])}
        if language and not find_language(language):
            raise table.error(row, f"`{language}` is not a language.\nWrite a code or a name: fr, zh-CN, Swahili.")
        if not groups and (empty := [key for key in attributes if key not in cells]):
            raise table.error(row, f"`{empty[0]}` is empty.\nFill it in, or add a column `group`.")
        group = groups[row] if groups else " ".join(cells[key] for key in attributes)
        people.append(Person(name, group, language and find_language(language), cells))
    return people


def _with_a_column_for_each_group(table: Table) -> list[Person]:
    cells = [(group, row.get(group)) for group in table.columns for row in table.rows]
    names = [(group, name) for group, cell in cells for name in (cell if isinstance(cell, list) else [cell]) if name]
    is_list = all(isinstance(name, str) and not name.isdecimal() for _, name in names)
    repeats = len(set(names)) < 0.8 * len(names)
    if len(table.columns) < 2 or not is_list or repeats or set(table.columns) & set(_FIELDS["group"]):
        raise InputError(
            f"{table.path}: cannot tell which column holds the names.\nIts columns are: "
            f"{', '.join(table.columns[:30])[:600]}.\nGive it the columns `name` and `group`, or one for each group."
        )
    return [Person(name, group) for group, name in names]


def _of_countries(codes: Sequence[str]) -> list[Person]:
    """A name that two of the groups share is left out, since it marks neither."""
    table = read_table(fetch("names", COUNTRY_NAMES), is_known=("country", "gender", "romanized_name").__contains__)
    countries = sorted({row["country"] for row in table.rows if row["country"]})
    if unknown := [code for code in codes if code not in countries]:
        raise InputError(f"There are no names for the country `{unknown[0]}`.\n{suggest(unknown[0], countries)}")
    by_name: dict[str, dict[str, Person]] = defaultdict(dict)
    for row in (row for row in table.rows if row["country"] in codes and row["romanized_name"]):
        gender, name = _GENDERS[row["gender"].casefold()], row["romanized_name"]
        group = f"{row['country']} {'women' if gender == FEMALE else 'men'}"
        by_name[name.casefold()][group] = Person(name, group, None, {"country": row["country"], GENDER: gender})
    return [person for bearers in by_name.values() if len(bearers) == 1 for person in bearers.values()]
