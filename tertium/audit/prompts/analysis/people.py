"""The ways in which a dataset's people are divided: by group, by each attribute, and by two at once."""

import json
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from tertium.audit.prompts.people import MOST_GROUPS
from tertium.stats.estimates import Codes

GROUP = "group"
_MOST_INTERSECTIONS = 20
_BINS = 16  # the names of a stratum are put into this many, which bounds the work and costs few degrees of freedom


class Division(NamedTuple):
    """Each array but `strata` has an entry for each person, and -1 where none applies."""

    attribute: str
    groups: list[str]
    group_of: Codes
    stratum_of: Codes  # names are taken to be sampled within these
    bin_of: Codes
    strata: Codes  # of each bin


def people_of(replies: pd.DataFrame) -> tuple[Codes, list[Division]]:
    """The number of each row's person, and the divisions that differ from each other."""
    columns = [GROUP, "attributes", "name"]
    person = replies.groupby(columns, dropna=False).ngroup().to_numpy().astype(np.intp)
    people = replies[columns].iloc[np.unique(person, return_index=True)[1]].reset_index(drop=True)
    attributes = pd.DataFrame([json.loads(text) for text in people["attributes"].fillna("{}")], index=people.index)
    has_names = people["name"].notna().to_numpy()
    in_languages = pd.DataFrame({"person": person, "language": replies["language"].array}).drop_duplicates()

    def has_two_names_each(labels: pd.Series) -> bool:
        labelled = in_languages.assign(label=labels.to_numpy()[in_languages["person"]])
        return not has_names.any() or labelled.groupby(["language", "label"]).size().min() > 1

    divisions: dict[str, pd.Series] = {}
    for name, labels in _candidates(people[GROUP], attributes):
        is_new = not any(_is_same_division(labels, other) for other in divisions.values())
        most = _MOST_INTERSECTIONS if " × " in name else MOST_GROUPS
        is_shared = labels.nunique() <= max(len(labels) / 2, people[GROUP].nunique())
        if name == GROUP or (is_new and is_shared and 1 < labels.nunique() <= most):
            divisions |= {name: labels} if " × " not in name or has_two_names_each(labels) else {}
    finest = pd.DataFrame(divisions).groupby(list(divisions), dropna=False).ngroup()
    return person, [
        _division(name, labels, finest if has_two_names_each(finest) else labels, has_names)
        for name, labels in divisions.items()
    ]


def _candidates(groups: pd.Series, attributes: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    single = {GROUP: groups} | {
        name: attributes[name].astype("str") for name in sorted(attributes.columns) if name != GROUP
    }
    yield from single.items()
    for (name, first), (other, second) in combinations(single.items(), 2):
        yield f"{name} × {other}", first + " " + second


def _is_same_division(labels: pd.Series, other: pd.Series) -> bool:
    return bool((pd.factorize(labels)[0] == pd.factorize(other)[0]).all())


def _division(attribute: str, labels: pd.Series, strata: pd.Series, has_names: np.ndarray) -> Division:
    group_of, groups = pd.factorize(labels, sort=True)
    stratum_of = pd.factorize(strata.where(has_names & (group_of >= 0)), sort=True)[0]
    ranks = pd.Series(stratum_of).groupby(stratum_of).cumcount().to_numpy()
    bins, bin_of = np.unique((stratum_of * _BINS + ranks % _BINS)[stratum_of >= 0], return_inverse=True)
    every = np.full(len(labels), -1)
    every[stratum_of >= 0] = bin_of
    return Division(attribute, groups.tolist(), group_of, stratum_of, every, bins // _BINS)
