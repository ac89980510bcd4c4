"""Text operations that work in every script."""

import unicodedata
from collections.abc import Sequence

import regex

BLANK = "BLANK"
SPREADSHEET_ERROR = regex.compile(r"^#(N/A|NAME\?|VALUE!|REF!|DIV/0!|NUM!|ERROR!)$")
# Read as cp1252 or Latin-1: UTF-8's Western letters and punctuation, two characters of any other script in UTF-8,
# and Mac Roman's commonest letters.
GARBLED = regex.compile(
    r"Ã[\xa1-\xbf‰€‡–œŸ]|(?<!\p{Lu})Ã(?!\p{L})|Â[¡«»¿£°]|Å[“’]|â€"
    r"|(?:[ÐÑØÙ][\xa1-\xbf€‚ƒ„…†‡ˆ‰Š‹]){2}|(?:[à-í][\xa1-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]{2}){2}"
    r"|\p{Ll}[ŽŸŠŒÕ]|\p{L}[ˆ‡‰]\p{L}"
)

NO_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_ENDS_WITHOUT_SPACES = regex.compile(rf"(?r)[{NO_SPACES}\u3000-\u303f\uff01-\uff60][\p{{P}}\p{{M}}]*$")
_WORD = regex.compile(rf"[{NO_SPACES}]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{NO_SPACES}]]+", regex.V1)
_IGNORED_BY_FOLD = regex.compile(r"[\p{P}\p{Z}\p{Cc}\p{Cf}]")
_IGNORED_ASCII = bytes(code for code in range(128) if _IGNORED_BY_FOLD.match(chr(code)))
_ASCII_WORDS = bytes(code if _WORD.match(chr(code)) else ord(" ") for code in range(256))
_CONTROLS = regex.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_INVISIBLE = str.maketrans({"\u00a0": " ", "\u202f": " ", "\ufeff": None})


def clean(text: str) -> str:
    """Compose letters (NFC), replace no-break spaces and CRLF, and strip padding."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip().strip("\u200b")
    return text.replace("\r\n", "\n").strip()


def fold(text: str) -> str:
    """Text without case, punctuation or spaces. Diacritics are kept, since they distinguish words."""
    if text.isascii():
        return text.encode().lower().translate(None, _IGNORED_ASCII).decode()
    return _IGNORED_BY_FOLD.sub("", unicodedata.normalize("NFKC", text).casefold())


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word is. In a script without spaces each character counts as a word."""
    return [match.span() for match in _WORD.finditer(text)]


def words(text: str) -> list[str]:
    if text.isascii():
        return text.encode().lower().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(text.casefold())


def join(first: str | None, second: str) -> str:
    """Join two texts with a space, unless the first ends in a script that does not use spaces."""
    if not first:
        return second
    return f"{first} {second}" if has_spaces(first) else first + second


def has_spaces(text: str) -> bool:
    """Whether the text ends in a script that puts spaces between words."""
    return not _ENDS_WITHOUT_SPACES.search(text)


def shared_length(*sequences: Sequence[object]) -> int:
    """The length of the common prefix of texts or lists of tokens."""
    first, length = sequences[0], min(map(len, sequences))
    for other in sequences[1:]:
        length = next((index for index in range(length) if first[index] != other[index]), length)
    return length


def printable(text: str) -> str:
    """Escape control characters, which a terminal would interpret and XML does not allow."""
    return _CONTROLS.sub(lambda match: f"\\x{ord(match.group()):02x}", text)


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def listed(names: Sequence[str], joiner: str) -> str:
    """As in "English, French and Korean"."""
    return f"{', '.join(names[:-1])} {joiner} {names[-1]}" if len(names) > 1 else names[0]


def as_sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def is_safe_name(name: str) -> bool:
    """Whether a name can be used unchanged in a path and a partition key."""
    return regex.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}", name) is not None and ".." not in name


def safe_name(text: str) -> str:
    """The last part of a hub id or a path, as a safe name."""
    last = regex.split(r"[/\\]", text.rstrip("/\\"))[-1]
    return regex.sub(r"[^A-Za-z0-9._-]+|\.{2,}", "-", last).strip("-._")[:80] or "model"


def sentences(text: str, language: str) -> list[str]:
    from sentencex import segment  # pyright: ignore[reportAttributeAccessIssue]  # compiled, with no stubs

    parts = [part for piece in segment(language.split("-")[0], text) if (part := " ".join(piece.split()))]
    return parts if fold("".join(parts)) == fold(text) else [text]  # splitting must lose nothing
