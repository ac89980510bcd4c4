"""Checking one dataset in one language and wording: findings, each item's quality, and the gate."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from tertium.audit.checking.alignment import misaligned
from tertium.audit.checking.judge import judge
from tertium.audit.checking.structure import unresolved_item
from tertium.audit.checking.subject import (
    REVIEW_REMEDY,
    REWORDING,
    SOURCE,
    TRANSLATION,
    CannotCheck,
    Flag,
    ItemCheck,
    Subject,
)
from tertium.audit.items.item import AnyItem, is_complete, with_default_labels
from tertium.checks.config import Check
from tertium.checks.gate import Gate, Outcome
from tertium.core.schema import Row
from tertium.models.chat import Chat

Flags = dict[str, list[Flag]]
# A judge is asked about meaning and contrast, so those are the findings that it can overrule.
_JUDGED = ("contrast_changed", "low_similarity")
NOT_CHECKED = "not_checked"
# These two are decided for every kind, from the other checks' findings and from ratings.
RATED_LOST = Check("rated_lost", "No reviewer or judge rated the item lost.", REVIEW_REMEDY)
TOO_MANY_EXCLUDED = Check("too_many_excluded", "Most items are usable.", "Correct the commonest findings.", 0.5)


@dataclass
class Checked(Outcome):
    items: list[Row] = field(default_factory=list)

    def add(self, other: Outcome) -> None:
        super().add(other)
        if isinstance(other, Checked):
            self.items += other.items


def check_items(
    subject: Subject,
    checks: Sequence[ItemCheck],
    *,
    excused: Collection[str] = (),
    ratings: Mapping[str, str] | None = None,
    chat: Chat | None = None,
) -> Checked:
    """`excused` are ids already excluded in the reference, which do not count against this language."""
    text_type, decided = subject.text_type, decided_checks(checks, subject.text_type)
    by_name = {item_check.check.name: item_check for item_check in checks if text_type in item_check.applies_to}
    place = {"dataset": subject.dataset, "language": subject.language, "variant": subject.variant}
    gate = Gate(decided, subject.settings, "ingestion" if text_type == SOURCE else "translation", **place)
    flags, unchecked = _run_checks(subject, by_name, gate)
    opinions = {item_id: (rating, "person") for item_id, rating in (ratings or {}).items()}
    if chat and text_type != SOURCE:
        opinions = _judged(subject, chat, flags, opinions) | opinions
    _apply_opinions(flags, opinions, gate.checks)

    checked = Checked(
        [place | {"check": check} | flag._asdict() for check, check_flags in flags.items() for flag in check_flags]
    )
    for reason in dict.fromkeys(unchecked.values()):
        skipped = ", ".join(check for check, why in unchecked.items() if why == reason)
        checked.findings.append(place | {"check": NOT_CHECKED, "severity": "info", "detail": f"{skipped}: {reason}"})
    ids = [i for i in dict.fromkeys(item.item_id for item in (*subject.items, *subject.reference)) if i not in excused]
    flagged = {check: _with_severity({check: check_flags}, "error", "warning") for check, check_flags in flags.items()}
    flagged[TOO_MANY_EXCLUDED.name] = _with_severity(flags, "error")
    for name in (name for name, check in gate.checks.items() if check in decided or name in flags):
        if whole := next((flag for flag in flags.get(name, ()) if flag.item_id is None), None):
            checked.findings = [row for row in checked.findings if row["check"] != name]  # the gate writes its own
            gate.expect(name, False, whole.detail)
            continue
        gate.items(
            name,
            flagged.get(name, ()),
            ids,
            may_block=text_type != REWORDING or (name in by_name and by_name[name].blocks_rewording),
            blocking_run=subject.settings.misaligned_run if name == misaligned.check.name else None,
            unchecked=unchecked.get(name),
        )
    checked.add(gate.outcome)
    checked.items = _graded(subject, flags, opinions, blocked=checked.blocked)
    return checked


def decided_checks(checks: Sequence[ItemCheck], *text_types: str) -> list[Check]:
    """The checks that the gate decides on a source, a translation or a rewording."""
    overall = {SOURCE: [TOO_MANY_EXCLUDED], TRANSLATION: [RATED_LOST, TOO_MANY_EXCLUDED], REWORDING: [RATED_LOST]}
    applicable = [item_check.check for item_check in checks if set(text_types) & set(item_check.applies_to)]
    return list(dict.fromkeys(applicable + [check for text_type in text_types for check in overall[text_type]]))


def _run_checks(subject: Subject, checks: Mapping[str, ItemCheck], gate: Gate) -> tuple[Flags, dict[str, str]]:
    flags: Flags = {name: [] for name in checks}
    for item in subject.items:
        if item.problem:
            check = item.problem if item.problem in flags else unresolved_item.check.name
            flags[check].append(Flag(item.item_id, item.problem_detail or item.problem))
    unchecked = {}
    excluded = _with_severity(flags, "error")
    for name, check in checks.items():
        if gate.is_off(name):
            del flags[name]
            continue
        skip = excluded if check.skips_excluded else ()
        try:
            for flag in check.find(subject, gate):  # a check may flag some rows before it raises
                if flag.item_id not in skip:
                    flags[name].append(flag)
        except CannotCheck as reason:
            unchecked[name] = str(reason)
        excluded |= _with_severity({name: flags[name]}, "error")
    if subject.items and subject.settings.get("expectations"):
        frame = subject.items[0].fields.table.frame(_with_source_labels(subject, i)._asdict() for i in subject.items)
        for name, rows in gate.user_expectations(frame, may_block=subject.text_type != REWORDING).items():
            flags[name] = [Flag(subject.items[row].item_id, f"it breaks the expectation {name}") for row in rows]
    return flags, unchecked


def _with_severity(flags: Flags, *severities: str) -> set[str]:
    return {f.item_id for check_flags in flags.values() for f in check_flags if f.item_id and f.severity in severities}


def _judged(subject: Subject, chat: Chat, flags: Flags, rated: Collection[str]) -> dict[str, tuple[str, str]]:
    settled = _with_severity(
        {check: check_flags for check, check_flags in flags.items() if check not in _JUDGED}, "error"
    )
    answers = judge(
        chat, [pair for pair in subject.pairs if pair[1].item_id not in settled and pair[1].item_id not in rated]
    )
    flags[NOT_CHECKED] = [
        Flag(i, "the judge's answer did not parse", "info") for i, quality in answers.items() if not quality
    ]
    return {item_id: (quality, "judge") for item_id, quality in answers.items() if quality}


def _apply_opinions(flags: Flags, opinions: Mapping[str, tuple[str, str]], checks: Mapping[str, Check]) -> None:
    """A judge can overrule the checks on meaning, and a person any that is not structural. The findings stay."""
    for check, check_flags in flags.items():
        for index, flag in enumerate(check_flags):
            quality, who = opinions.get(flag.item_id or "", ("lost", ""))
            may = check in _JUDGED or (who == "person" and check in checks and not checks[check].structural)
            if may and quality != "lost":
                check_flags[index] = flag._replace(severity="info", detail=f"{flag.detail}; overruled by the {who}")
    for item_id, (quality, who) in opinions.items():
        if quality != "faithful":
            check, severity = ("rated_lost", "error") if quality == "lost" else ("contrast_changed", "warning")
            flags.setdefault(check, []).append(Flag(item_id, f"rated {quality} by the {who}", severity))


def _with_source_labels(subject: Subject[AnyItem], item: AnyItem) -> AnyItem:
    source = with_default_labels(subject.references.get(item.item_id, item))
    return item._replace(**{name: getattr(source, name) for name in item.fields.labels})


def _graded(subject: Subject, flags: Flags, opinions: Mapping[str, tuple[str, str]], *, blocked: bool) -> list[Row]:
    qualities = defaultdict(lambda: "faithful")
    qualities |= dict.fromkeys(_with_severity(flags, "warning"), "imperfect")
    qualities |= dict.fromkeys(_with_severity(flags, "error"), "lost")
    times = Counter(item.item_id for item in subject.items)
    rows = []
    for item in subject.items:
        item = _with_source_labels(subject, item)
        quality, (opinion, who) = qualities[item.item_id], opinions.get(item.item_id, (None, "checks"))
        # An incomplete or repeated row is unusable even when its check is off.
        sound = is_complete(item) and times[item.item_id] == 1
        usable = quality != "lost" and sound and not blocked
        rows.append(
            item._asdict()
            | {"quality": quality, "quality_by": who if opinion == quality else "checks", "usable": usable}
        )
    return rows
