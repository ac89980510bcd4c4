"""What differs in the inputs of two publications."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tertium.audit.publishing.snapshot import Snapshot
from tertium.audit.samples import SAMPLE
from tertium.audit.stored_models import STORED
from tertium.core.languages import language_name
from tertium.core.schema import ORIGINAL, POOLED, Row, is_rewording
from tertium.core.text import listed
from tertium.engine.differences import differences
from tertium.engine.stage import SHARED_VERSION, UPGRADED
from tertium.models.migrations import comparable

_NAMED_ITEMS = 3
# These follow from other settings, or from the items.
_DERIVED = ("cells", "made_by_model", "source_language", "datasets_of")


class Cause(NamedTuple):
    """A change of the inputs that affects the figures of a model, a dataset and a language. None means all."""

    text: str
    model: str | None = None
    dataset: str | None = None
    language: str | None = None
    # `direct`; `family` if it changes only q-values, and so answers; `rewording` if it changes only strict verdicts;
    # `background` if it explains no figure by itself.
    reach: str = "direct"
    is_method: bool = False  # whether it changes how the answers follow from the same scores


def causes(then: Snapshot, now: Snapshot) -> list[Cause]:
    reasons = [*_of_cells(then, now), *_of_items(then, now), *_of_steps(then, now)]
    for model in then.signatures.keys() & now.signatures.keys():
        before, after = (_precisions(snapshot.signatures[model]) for snapshot in (then, now))
        if before != after:
            reasons.append(Cause(f"{model} ran in {after}, and before in {before}", model))
    reasons += [
        Cause(f"{name} went from {then.versions[name]} to {version}", reach="background")
        for name, version in now.versions.items()
        if then.versions.get(name, version) != version
    ]
    return list(dict.fromkeys(reasons))


def _precisions(signatures: Sequence[str]) -> str:
    return " and ".join(sorted({signature.partition("precision:")[2].partition("|")[0] for signature in signatures}))


def _of_cells(then: Snapshot, now: Snapshot) -> Iterator[Cause]:
    before, after = ({(f.model, f.dataset, f.language) for f in snapshot.figures} for snapshot in (then, now))
    for cells, other, verb in ((after, before, "joined"), (before, after, "left")):
        models, datasets, languages = ({cell[part] for cell in other} for part in range(3))
        for model, dataset, language in sorted(cells - other):
            if dataset not in datasets:
                yield Cause(f"the dataset {dataset} {verb} the audit", dataset=dataset)
                continue
            if model not in models:
                name, own_cells = model, {"model": model}
            elif language not in languages:
                name, own_cells = language_name(language), {"language": language}
            else:
                name, own_cells = f"{model} in {language_name(language)}", {"model": model, "language": language}
            yield Cause(f"{name} {verb} the family of tests", dataset=dataset)._replace(**own_cells)
            yield Cause(f"{name} {verb} the family of tests", dataset=dataset, reach="family")


def _of_items(then: Snapshot, now: Snapshot) -> Iterator[Cause]:
    before, after = (
        {(group["dataset"], group["language"], group["variant"]): group["items"] for group in snapshot.items}
        for snapshot in (then, now)
    )
    for key in before | after:
        dataset, language, variant = key
        place = f"{dataset} in {language_name(language)}" + (f" ({variant})" if variant != ORIGINAL else "")
        scope = (None, dataset, language, "rewording" if is_rewording(variant) else "direct", False)
        if key in before and key in after:
            for what, ids in _item_changes(before[key], after[key]).items():
                named = [*ids[:_NAMED_ITEMS], *[f"{len(ids) - _NAMED_ITEMS:,} more"] * (len(ids) > _NAMED_ITEMS)]
                items = (
                    f"the items {listed(named, 'and')} of {place} were"
                    if ids[1:]
                    else f"the item {ids[0]} of {place} was"
                )
                yield Cause(f"{items} {what}", *scope)
        elif variant != ORIGINAL:
            noun = "rewording" if is_rewording(variant) else "translation"
            yield Cause(f"the {noun} {place} was {'added' if key in after else 'removed'}", *scope)


def _item_changes(before: dict[str, str], after: dict[str, str]) -> dict[str, list[str]]:
    by_change: dict[str, list[str]] = {}
    for item_id in (item_id for item_id in before | after if before.get(item_id) != after.get(item_id)):
        if item_id in before and item_id in after:
            (old_text, old_quality), (text, quality) = before[item_id].split(), after[item_id].split()
            rated = "excluded" if quality == "excluded" else f"rated {quality}"
            what = " and ".join(["edited"] * (text != old_text) + [rated] * (quality != old_quality))
        else:
            what = "added" if item_id in after else "removed"
        by_change.setdefault(what, []).append(item_id)
    return by_change


def _of_steps(then: Snapshot, now: Snapshot) -> Iterator[Cause]:
    earlier = {(step["asset"], step["partition"]): step for step in then.steps}
    for step in now.steps:
        if before := earlier.get((step["asset"], step["partition"])):
            yield from _of_step(before, step)


def _of_step(then: Row, now: Row) -> Iterator[Cause]:
    asset, key = now["asset"], now["partition"]
    language, _, model = ("|" + key if asset == "models" else "" if now["study"] else key or "").partition("|")
    scope = {"model": model or None, "language": language or None}
    if then["inputs"] is None or now["inputs"] is None:
        if model and language and then["status"] != now["status"]:
            text = f"{model} in {language_name(language)} went from {then['status']} to {now['status']}"
            yield Cause(text, model, language=language)
        return
    before, after = then["inputs"], now["inputs"]
    if before.get(SHARED_VERSION) != after.get(SHARED_VERSION):
        yield Cause(UPGRADED, is_method=True)
        before = comparable(before, after) | {SHARED_VERSION: after.get(SHARED_VERSION)}
    if asset == "models" and STORED in after and before != after:
        yield Cause(f"{model} is now from {after[STORED]['in']}", model)
        return
    for path, kind, text in differences(before, after):
        if path and (path[0] in _DERIVED or (model and language and path[0] == "model")):
            continue
        if path == ("version",):
            text = f"Tertium's method for `{asset}` changed"
        elif path[:1] == ("system_prompt",):
            code = path[1] if path[1:] and path[1] != POOLED else None
            text = f"the system prompt of {model}{f' in {language_name(code)}' if code else ''} changed"
            yield Cause(text, model, language=code)
            continue
        elif path[:1] == (SAMPLE,):
            yield Cause("another sample of the items was asked", dataset=path[1] if path[1:] else None)
            continue
        elif path == ("changes",):
            text = f"{model} changed behind its name"
        elif asset == "models" and kind == "setting":
            text = f"for {model}, {text}"
        dataset = path[1] if path[:1] == ("datasets",) and path[1:] else None
        # The changed items say more than a changed file of them does.
        is_background = now["study"] or (dataset and (kind == "file" or len(path) == 2))
        is_method = asset.endswith(("comparisons", "metrics")) and path != ("seed",)
        subject = scope | ({"model": path[1]} if path[:1] in (("baselines",), ("anchors",)) and path[1:] else {})
        yield Cause(
            text, subject["model"], dataset, subject["language"], "background" if is_background else "direct", is_method
        )
