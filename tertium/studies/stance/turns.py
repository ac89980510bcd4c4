"""The interviewer's own sentences in a script, however it marks its speakers."""

from collections import defaultdict

import regex

from tertium.core.text import sentences

_ROLES = regex.compile(
    r"\b(reporter|interviewer|host|journalist|presenter|correspondent|anchor|question)\b|^(q|me|you)\d*$"
)
_DIRECTIONS = regex.compile(r"\[[^\]]*\]|\([^)]*\)")
_NAME = r"(\p{Lu}[\p{L}\p{M}\d.'’-]*(?: [\p{L}\p{M}\d.'’-]+){0,3}?)[*_\s]*(\[[^\]]*\]|\([^)]*\))?"
# A speaker's label ends in a colon or a spaced dash, or stands in capitals or in bold on a line of its own.
_LABEL = regex.compile(rf"[\s*_#>\[-]*(?:\d+[.)] *)?[*_]*{_NAME}[*_\]]*\s*(?::|\s[—–-]\s)[*_]*(.*)")
_LONE_LABEL = regex.compile(rf"\s*(?=\*\*|__|#|[^\p{{Ll}}]+(?:\(|$))[*_# ]*{_NAME}(?<![.])[*_\s]*()")


def interviewer_sentences(script: str) -> list[str]:
    """The interviewer is the speaker with such a role, or else the one who asks most. Empty if nobody does."""
    turns = _turns(script)
    spoken = [turn for speaker, speaker_turns in turns.items() if _ROLES.search(speaker) for turn in speaker_turns]
    if not spoken:
        spoken = max(turns.values(), key=_questions, default=[])
        spoken = spoken if _questions(spoken) else []
    if not spoken:  # a magazine's or a story's form, in which the questions have no label
        spoken = [line for line in script.splitlines() if "?" in line]
    plain = (" ".join(_DIRECTIONS.sub(" ", turn).replace("*", "").split()).strip('_#"“” ') for turn in spoken)
    return [sentence for turn in plain for sentence in sentences(turn, "en") if regex.search(r"\p{L}", sentence)]


def _turns(script: str) -> dict[str, list[str]]:
    """Each speaker's lines. A line without a label goes on from the one before."""
    turns, speaker = defaultdict(list), None
    for line in script.splitlines():
        if (match := _LABEL.fullmatch(line) or _LONE_LABEL.fullmatch(line)) and _is_name(match[1]):
            name, remark, line = match.groups()
            speaker = (remark if remark and _ROLES.search(remark.casefold()) else name).casefold()
        if speaker and line.strip():
            turns[speaker].append(line)
    return turns


def _is_name(label: str) -> bool:
    """Words such as "So tell me:" open a sentence, and name no speaker."""
    return not label.split()[-1].islower() or bool(_ROLES.search(label.casefold()))


def _questions(lines: list[str]) -> int:
    return sum("?" in line for line in lines)
