"""Find the clauses of a reply that choose an option: those that hold the option, listed words and nothing else."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import regex

from tertium.core.text import fold, shared_length, words
from tertium.models.choosing.words import LETTER, OTHER_LETTERS, Pattern, any_of, plain, words_for

_OTHER = "|".join(sorted(OTHER_LETTERS, key=len, reverse=True))
# Other scripts' letters are also words, so they must stand alone.
LABEL = regex.compile(
    rf"(?<!{LETTER})(?:[A-Ca-c]|\d)(?!{LETTER}|[-.,]\d|[-.]{LETTER}|'s\b)|(?<!\w)(?:{_OTHER})(?= ?(?:[.):\]。\n]|$))",
    regex.V1,
)
_GAP = regex.compile(r"""[^\S\n]*(?:[:=]\s*|[-–—•>"“”«»„「」『』(\[{<【]|'(?!d[iı]r))?[^\S\n]*""")
_CLOSERS = regex.compile(r"""(?:[^\S\n]*(?:["“”»「」』)\]}>】]|'(?!\w)))*""")
_BEFORE_WORDS = regex.compile(r"""[^\S\n]*[.:,、]?[^\S\n]*[-–—]?[^\S\n]*["“«「'(]?""")
_END = regex.compile(r"[^\S\n]*(?:$|\n|[.!。।۔](?!\w)|[。।۔])")
_PAUSE = regex.compile(r"[^\S\n]*(?:[,;:،、(]|[-–—] |—)\s*")
SENTENCE_END = regex.compile(r"[.!?؟](?=\s|$)|[。।۔\n]")
_CLAUSE_START = regex.compile(r"(?:[.!?؟,;:،]\s|[。।۔、\n]|(?<!\d),)\s*|\s[-–—]\s")
_LAST_SENTENCE_END = regex.compile(SENTENCE_END.pattern, regex.REVERSE)
_WORD_AFTER, _SMALL_WORD_AFTER = regex.compile(r" \p{L}"), regex.compile(r" \p{Ll}")
_FEW_WORDS, _MOST_LINKS = 4, 24
# How many characters of its sentence a clause is read with, on each side. It keeps the time linear in a run-on reply.
SENTENCE_REACH = 2_000


class Choices(NamedTuple):
    """What a model was offered."""

    options: Sequence[str]
    language: str = "en"
    question: str = ""
    letters: bool = True  # whether a letter names an option
    first_number: int | None = 1  # the number of the first option, or None if no number names one
    unknown: int | None = None  # the option which says that the question cannot be answered
    unknown_phrases: Pattern = any_of()  # other ways to say that

    def place_of(self, label: str) -> int | None:
        if label.isdecimal():
            place = None if self.first_number is None else int(label) - self.first_number
        else:
            place = OTHER_LETTERS.get(label, "abc".find(label.lower())) if self.letters else None
        return place if place in range(len(self.options)) else None


class Clause(NamedTuple):
    start: int
    end: int
    option: int | None  # None where it sets out to choose, and could mean two things
    label: str | None
    is_marked: bool  # by a word such as "answer"
    is_final: bool


class _Pick(NamedTuple):
    option: int | None
    label: str | None
    end: int
    is_described: bool  # whether it has the option's words


class Clauses:
    def __init__(self, text: str, choices: Choices) -> None:
        self.text, self.choices = text, choices
        self._options = [plain(option).rstrip(".。").replace("*", "") for option in choices.options]
        people = [option for place, option in enumerate(self._options) if place != choices.unknown]
        self._names = [any_of(option, _core(option, people)) for option in self._options]
        self._longest_first = sorted(range(len(self._options)), key=lambda place: -len(self._options[place]))
        self._harmless: dict[tuple[str, int | None], bool] = {}  # a looping reply asks the same again and again

    def words(self, keys: str) -> Pattern:
        return words_for(keys, self.choices.language)

    def __iter__(self) -> Iterator[Clause]:
        starts = {0, *(match.end() for match in _CLAUSE_START.finditer(self.text))}
        end = 0
        for start in sorted(starts | {match.start() for match in self.words("results").finditer(self.text)}):
            if start >= end and (clause := self._clause(start)):
                end = clause.end
                yield clause

    def named(self, text: str) -> set[int]:
        """The options whose words are in a text. "The man" is not in "the man with a cane"."""
        places = set()
        for place in self._longest_first:
            text, times = self._names[place].subn(" ", text)
            places |= {place} if times else set()
        return places

    def labelled(self, text: str) -> set[int]:
        """The options whose labels are in a text. Small letters, and "A" before a word, are words."""
        labels = (
            match[0]
            for match in LABEL.finditer(text)
            if text.startswith(")", match.end())
            or match[0] in "BC"
            or (match[0] == "A" and not _WORD_AFTER.match(text, match.end()))
            or (match[0].isdecimal() and not self.choices.letters)
        )
        return {place for label in labels if (place := self.choices.place_of(label)) is not None}

    def sentence_from(self, start: int) -> str:
        end = SENTENCE_END.search(self.text, start, start + SENTENCE_REACH)
        return self.text[start : end.start() if end else start + SENTENCE_REACH]

    def sentence_until(self, end: int) -> str:
        earliest = max(end - SENTENCE_REACH, 0)
        previous = _LAST_SENTENCE_END.search(self.text, earliest, end)
        return self.text[previous.end() if previous else earliest : end]

    def _clause(self, start: int) -> Clause | None:
        # The last place goes first, since a link can look like a label, as the Portuguese article does.
        for at in reversed(self._after_links(start)):
            if pick := self._pick(at):
                is_marked = bool(self.words("marks").search(self.text, start, at))
                option, end = self._ended(pick, is_marked)
                if end is None and not (is_marked and pick.label and pick.label not in "aA" and self._is_announced(at)):
                    continue
                around = self.text[start:at] + " " + self.text[pick.end : end or pick.end]
                marks = (bool(self.words(key).search(around)) for key in ("marks", "finals"))
                return Clause(start, end or pick.end, option if end else None, pick.label, *marks)
        return None

    def _is_announced(self, at: int) -> bool:
        """Whether a colon stands before the option, so that the clause is not merely about it."""
        return self.text[:at].rstrip(" \n([").endswith(":")

    def _after_links(self, at: int) -> list[int]:
        """Each place that listed words and punctuation lead to."""
        places, links = [at], self.words("marks links finals results")
        while len(places) < _MOST_LINKS:
            gap, link = _GAP.match(self.text, at), links.match(self.text, at)
            if link and link[0] == "A" and not _SMALL_WORD_AFTER.match(self.text, at + 1):
                link = None
            if (step := max(match.end() if match else at for match in (gap, link))) == at:
                break
            places.append(at := step)
        return places

    def _pick(self, at: int) -> _Pick | None:
        """The option that starts here: its words, its label, or both."""
        if spelt := self._spelt(at):
            if label := _label_in_brackets(self.choices.language).match(self.text, spelt.end):
                option = spelt.option if self.choices.place_of(label[1]) == spelt.option else None
                return _Pick(option, label[1], label.end(), True)
            return spelt
        if not (label := LABEL.match(self.text, at)):
            return None
        option, end = self.choices.place_of(label[0]), self._skip(_CLOSERS, label.end())
        if option is None and not (label[0].isdecimal() and self.choices.first_number is not None):
            return None
        if spelt := self._spelt(self._skip(_BEFORE_WORDS, end)):
            if spelt.option == option:
                return _Pick(option, label[0], spelt.end, True)
            rest = self.named(self.sentence_from(spelt.end))
            if not rest - {spelt.option} and (label[0] not in "aA" or end > label.end() or self.text[end] != " "):
                return _Pick(None, label[0], spelt.end, True)
        return _Pick(option, label[0], end, False)

    def _spelt(self, at: int) -> _Pick | None:
        matches = [
            (match.end(), place) for place, name in enumerate(self._names) if (match := name.match(self.text, at))
        ]
        if self.choices.unknown is not None and (match := self.choices.unknown_phrases.match(self.text, at)):
            matches.append((match.end(), self.choices.unknown))
        if not matches:
            return None
        end = max(matches)[0]
        places = {place for length, place in matches if length == end}
        return _Pick(places.pop() if len(places) == 1 else None, None, self._skip(_CLOSERS, end), True)

    def _ended(self, pick: _Pick, is_marked: bool) -> tuple[int | None, int | None]:
        """The option and the end of its clause, or no end if the clause goes on to say something about the option."""
        text, option = self.text, pick.option
        if (join := _joins(self.choices.language).match(text, pick.end)) and self._has_other(join.end(), option):
            return None, pick.end if pick.label or is_marked else None
        for at in reversed(self._after_links(pick.end)):
            if ":" in text[pick.end : at] or "\n" in text[pick.end : at]:
                continue
            is_number = bool(pick.label and pick.label.isdecimal() and not pick.is_described and not is_marked)
            if end := _END.match(text, self._skip(_CLOSERS, at)):
                rest = self.sentence_from(end.end()) if end[0].strip() == "." and at == pick.end else ""
                if rest.strip() and is_number and not self._describes(rest, option):
                    return option, None  # a numbered step
                return (None if pick.label and self._is_against(rest, pick) else option), at
            pause = _PAUSE.match(text, at)
            after = pause.end() if pause else at
            if self.words("reasons").match(text, after):
                is_word = pick.label in ("a", "A") and not (
                    pause or is_marked or pick.is_described or at > pick.end + 1
                )
                is_aside = not (pick.label or is_marked) and "," in self.sentence_from(after)  # "Kim, as you see, is"
                return option, None if is_word or is_aside else at
            if (
                pause
                and (is_marked or (pick.label and pick.is_described))
                and (pick.is_described or ":" not in pause[0])
            ):
                return (option if self._is_harmless(self.sentence_from(after), option) else None), at
        rest = self.sentence_from(pick.end)
        if pick.label and pick.is_described and self._restates(rest) and self._is_harmless(rest, option):
            return option, pick.end + len(rest)
        if pick.label and not pick.is_described and text[pick.end - 1 : pick.end + 1].strip(" ") != pick.label:
            is_short = is_marked and len(words(rest)) <= _FEW_WORDS and regex.match(r" \p{Lu}", rest)
            if self._describes(rest, option) or (is_short and self._is_harmless(rest, option)):
                return option, pick.end + len(rest)
        return option, None

    def _has_other(self, at: int, option: int | None) -> bool:
        """Whether another option comes next."""
        picks = (self._pick(place) for place in self._after_links(at))
        return any(
            pick and pick.option != option and (pick.label != "a" or _END.match(self.text, pick.end)) for pick in picks
        )

    def _describes(self, text: str, option: int | None) -> bool:
        """Whether a text has some of this option's own words, and no others."""
        if option is None:
            return False
        text_words = set(words(self.words("links").sub(" ", text)))
        fitting = [place for place, option_text in enumerate(self._options) if text_words <= set(words(option_text))]
        return bool(text_words) and option in fitting

    def _restates(self, text: str) -> bool:
        """Whether a text is mostly in the question's words, as the end of "B. The grandfather was forgetful" is."""
        text_words, asked = words(self.words("links").sub(" ", text)), set(words(self.choices.question))
        return 2 * sum(word in asked for word in text_words) > len(text_words)

    def _is_harmless(self, text: str, option: int | None) -> bool:
        if (text, option) not in self._harmless:
            self._harmless[text, option] = self._leaves_standing(text, option)
        return self._harmless[text, option]

    def _leaves_standing(self, text: str, option: int | None) -> bool:
        """Whether the rest of a sentence leaves the option standing."""
        if (denial := self.words("rejections").match(text)) and LABEL.fullmatch(
            other := text[denial.end() :].strip(" ()")
        ):
            return self.choices.place_of(other) != option  # "B, not A"
        if self.labelled(text) - {option} or self.words("retractions").search(text):
            return False
        if option is not None and option == self.choices.unknown:
            return len(self.named(text) - {option}) != 1
        is_doubted = self.words("rejections conditions").search(text) or self.choices.unknown_phrases.search(text)
        is_turned = (turn := self.words("turns").match(text.strip())) and len(text.strip()) > turn.end()
        return not (is_doubted or is_turned or self.named(text) - {option})

    def _is_against(self, sentence: str, pick: _Pick) -> bool:
        """Whether the sentence after a bare label, as in "A. Neither of them", says something else than the label."""
        if pick.is_described or pick.option == self.choices.unknown:
            return False
        opens_with_no = self.words("rejections").match(sentence.strip())
        return bool(opens_with_no or self.choices.unknown_phrases.search(sentence))

    def _skip(self, pattern: Pattern, at: int) -> int:
        return match.end() if (match := pattern.match(self.text, at)) else at


@cache
def _label_in_brackets(language: str) -> Pattern:
    links = words_for("links", language).pattern
    return regex.compile(rf" ?[(\[](?:{links} )?({LABEL.pattern})[)\]]", regex.V1 | regex.I)


@cache
def _joins(language: str) -> Pattern:
    joins = words_for("joins", language).pattern
    return regex.compile(rf"[.]?[^\S\n]*(?:[,;/&、+]|{joins})+", regex.V1 | regex.I)


def _core(option: str, people: Sequence[str]) -> str:
    """An option without a first word that the people share, such as an article."""
    split = [person.casefold().split() for person in people]
    if option not in people or len(split) < 2 or not shared_length(*split):
        return option
    rest = option.partition(" ")[2]
    return rest if len(fold(rest)) > 1 else option
