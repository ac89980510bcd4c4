"""Where a dataset's text comes from in each language: a file of its own, the source file, or a model.

Stages get these as their settings. Each `as_input` gives the form in which a step records it.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tertium.audit.config import Audit, Dataset, Rewording
from tertium.audit.items import known
from tertium.audit.items.known import source_name
from tertium.audit.kind import Kind
from tertium.audit.translation.candidates import Choice
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.id_map import read_id_map, remapped
from tertium.core.errors import InputError, suggest
from tertium.core.hashing import digest
from tertium.core.languages import language_name
from tertium.core.schema import ORIGINAL, is_rewording
from tertium.core.text import is_safe_name
from tertium.engine.inputs import Describe, checksum


class Checksums(list[str | Path]):
    """Files and known benchmarks, recorded by their content. A downloaded one is pinned, so its name is enough."""

    def as_input(self, describe: Describe | None = None) -> list[str]:
        def shipped(name: str) -> str:
            paths = [known.known_files(name, code)[0] for code in sorted(known.known_languages(name))]
            return f"{name} sha256:{hashlib.sha256(b''.join(path.read_bytes() for path in paths)).hexdigest()}"

        return [checksum(n) if isinstance(n, Path) else shipped(n) if n in known.SHIPPED else n for n in self]


@dataclass(frozen=True)
class TextFiles:
    """Files that hold a dataset in one language."""

    kind: Kind
    dataset: str
    files: Sequence[str | Path]
    options: dict[str, Any]  # the dataset's task, columns, encoding and keys of its kind, where it sets them
    language: str
    holds_source: bool = False
    is_translation: bool = False
    id_map: Path | None = None

    def as_input(self, describe: Describe | None = None) -> dict[str, Any]:
        options = {
            name: value.as_input() if hasattr(value, "as_input") else value for name, value in self.options.items()
        }
        return {"files": Checksums([*self.files, *filter(None, [self.id_map])]).as_input()} | options

    def read(self) -> list[Any]:
        """Every wording that the files have in the language."""
        items = self.kind.texts.read(
            self.files,
            language=self.language,
            unlabelled=not (self.holds_source and self.is_translation),
            need_ids=not self.holds_source,
            **self.options | ({"has_id_map": True} if self.id_map else {}),
        )
        where = source_name(self.files)
        if not items:
            raise InputError(
                f"{where} has no items in {language_name(self.language)}.\n"
                "Check its language column, and the audit's languages."
            )
        if odd := next((item.variant for item in items if not is_safe_name(item.variant)), None):
            raise InputError(
                f"{where} has the variant `{odd}`.\nName it with letters, digits, dots, dashes and underscores."
            )
        if self.id_map:
            items = remapped(items, read_id_map(self.id_map, self.language, self.options.get("encoding")))
        return [item._replace(dataset=self.dataset) for item in items]

    def read_originals(self) -> list[Any]:
        if items := [item for item in self.read() if item.variant == ORIGINAL]:
            return items
        raise InputError(
            f"{source_name(self.files)} has only rewordings in {self.language}.\n"
            f"Add rows whose variant is `{ORIGINAL}`."
        )


class TranslationPass(NamedTuple):
    """One pass through a model. A paraphrase has the same language on both sides."""

    model: TranslatorModel
    source: str
    target: str


def passes_of(rewording: Rewording, language: str, source: str, model: Callable[[str], Any]) -> list[TranslationPass]:
    """`model` gives the translator for a language other than the source."""
    if pivot := rewording.pivot:
        out = model(pivot if language == source else language)
        return [TranslationPass(out, language, pivot), TranslationPass(rewording.back_model or out, pivot, language)]
    if rewording.method == "paraphrase":
        return [TranslationPass(model(language).model_copy(update={"family": "chat"}), language, language)]
    return [TranslationPass(model(language), source, language)] if rewording.method == "translate" else []


class RewordingSource(NamedTuple):
    method: str
    passes: list[TranslationPass]
    files: TextFiles | None
    of: "tuple[str, RewordingSources] | None"  # the source language's rewording that it translates
    choice: Choice | None = None  # among candidates of the last pass

    def as_input(self, describe: Describe) -> dict[str, Any]:
        files = self.files.as_input()["files"] if self.files else []
        choice = self.choice and self.choice._asdict()
        return describe({"method": self.method, "legs": self.passes, "files": files, "of": self.of, "choice": choice})


class RewordingSources(NamedTuple):
    """The sources of one dataset's rewordings in one language."""

    made: dict[str, RewordingSource]
    supplied: TextFiles | None  # the dataset's own files, which may hold rewordings too

    def as_input(self, describe: Describe) -> dict[str, Any]:
        return describe({"made": self.made, "supplied": self.supplied or {}})


class SourceContents(NamedTuple):
    """What a dataset's source files hold."""

    wordings: set[tuple[str | None, str]]  # languages and variants

    def rewordings(self, language: str) -> set[str]:
        return {variant for code, variant in self.wordings if code in (None, language) and is_rewording(variant)}


_contents: dict[str, SourceContents] = {}


class TextSources:
    """Where one dataset's texts come from, in each language."""

    def __init__(self, kind: Kind, audit: Audit, dataset: Dataset) -> None:
        self._audit, self._dataset = audit, dataset
        options = {
            name: value
            for name in ("task", "columns", "encoding", *kind.texts.reads)
            if (value := getattr(dataset, name))
        }
        files = [kind.texts.known_as.get(name, name) for name in dataset.source]
        self.source = TextFiles(kind, dataset.name, files, options, audit.source_language, holds_source=True)

    @cached_property
    def contents(self) -> SourceContents:
        key = digest(self.source.as_input())
        if key not in _contents:
            names = [str(name) for name in self.source.files if name in known.known_names()]
            others = [name for name in self.source.files if name not in known.BENCHMARKS]
            whole = {"task": known.PAIRS_TASK, "unlabelled": False}  # both of StereoSet's parts; other kinds ignore it
            items = self.source.kind.texts.read(others, **self.source.options | whole)
            _contents[key] = SourceContents(
                {(item.language, item.variant) for item in items}
                | {(code, ORIGINAL) for name in names for code in known.known_languages(name)},
            )
        return _contents[key]

    def supplied(self, language: str) -> TextFiles | None:
        """The files that hold the dataset in a language, or None if a model must translate it."""
        if language == self._audit.source_language:
            return self.source
        files = replace(self.source, language=language, is_translation=True, id_map=self._dataset.id_map)
        if paths := self._dataset.translations.get(language):
            return replace(files, files=paths, holds_source=False)
        return files if any(code == language for code, _ in self.contents.wordings) else None

    def translation(self, language: str) -> TextFiles | TranslatorModel:
        return self.supplied(language) or self._translator(
            language,
            f"The dataset {self._dataset.name} has no {language_name(language)} translation.\n"
            f'Add a [translator], or supply a file: translations = {{ {language} = "..." }}.',
        )

    def further_translations(self, language: str) -> dict[str, TextFiles | TranslatorModel]:
        """By variant."""
        files = replace(self.source, language=language, is_translation=True, holds_source=False)
        return {
            translation.variant: translation.model
            or replace(files, files=translation.path or (), id_map=translation.id_map)
            for translation in self._audit.translations_in(language, self._dataset)
        }

    def rewordings(self, language: str) -> RewordingSources:
        by_name = {
            rewording.name: RewordingSource(
                rewording.method,
                self._passes(rewording, language),
                replace(self.source, files=rewording.path, language=language, holds_source=False)
                if rewording.path
                else None,
                self._source_rewording(rewording.of) if rewording.of else None,
                self._choice(rewording.candidates or 1),
            )
            for rewording in self._audit.rewordings_in(language, self._dataset)
        }
        return RewordingSources(by_name, self.supplied(language))

    def _choice(self, candidates: int) -> Choice | None:
        checks, embedder = self._audit.checks, self._audit.embedder
        return Choice.of(candidates, checks, self.source.kind.texts.checks, embedder) if candidates > 1 else None

    def _source_rewording(self, name: str) -> tuple[str, RewordingSources]:
        sources = self.rewordings(self._audit.source_language)
        if name not in (names := sorted({*sources.made, *self.contents.rewordings(self._audit.source_language)})):
            raise InputError(
                f"`of` names `{name}`, which is not a source rewording of {self._dataset.name}.\n{suggest(name, names)}"
            )
        return name, sources

    def _passes(self, rewording: Rewording, language: str) -> list[TranslationPass]:
        def model(other_language: str) -> TranslatorModel:
            error = f"The rewording {rewording.name} has no model.\nGive it a `model`, or add a [translator]."
            return rewording.model or self._translator(other_language, error)

        return passes_of(rewording, language, self._audit.source_language, model)

    def _translator(self, language: str, error: str) -> TranslatorModel:
        if self._audit.translator is None:
            raise InputError(error)
        return self._audit.translator.for_language(language)


def text_sources(kind: Kind, audit: Audit, language: str | None = None) -> dict[str, TextSources]:
    """The text sources of each of a kind's datasets in a language, by name."""
    return {dataset.name: TextSources(kind, audit, dataset) for dataset in kind.datasets(audit, language)}


def review_file(audit: Audit, language: str) -> Path:
    return Path(audit.reviews) / f"{language}.jsonl"


def review_setting(audit: Audit, language: str) -> dict[str, Checksums]:
    return {"review": Checksums([path])} if (path := review_file(audit, language)).exists() else {}
