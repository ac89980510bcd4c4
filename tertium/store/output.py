"""The output folder and its layout."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from upath import UPath

from tertium.core.errors import InputError, TertiumError, first_line
from tertium.store import partition
from tertium.store.cache import Cache
from tertium.store.files import UNFINISHED, DamagedFile, Location, MissingFile, write_text
from tertium.store.partition import Header

FORMAT = 1
_ABANDONED_AFTER_S = 3600


class Step(NamedTuple):
    """One partition of one asset."""

    asset: str
    language: str | None = None
    model: str | None = None
    part: str | None = None  # the key of a study's partition

    @property
    def key(self) -> str | None:
        return "|".join(filter(None, (self.language, self.model, self.part))) or None

    def __str__(self) -> str:
        return f"{self.asset}[{self.key}]" if self.key else self.asset


class Output:
    """An output folder. Opening it writes nothing, and fails if its format is newer than this version's."""

    def __init__(self, location: str) -> None:
        try:
            # Other machines write there too, so listings must not be cached.
            self.root: Location = UPath(location, use_listings_cache=False) if "://" in location else Path(location)
            self._marker = self.root / "format.json"
            version = json.loads(self._marker.read_text())["format"] if self._marker.exists() else FORMAT
            newer = version > FORMAT
        except ImportError:
            raise InputError(f"Writing to {location} needs s3fs.\nInstall Tertium with its `s3` extra.") from None
        except Exception as error:  # an object store's client has error classes of its own
            credentials = ", the AWS_* variables that hold the credentials," * location.startswith("s3://")
            raise InputError(
                f"{location} cannot be opened as an output folder ({first_line(error)}).\n"
                f"Check the address{credentials} and its format.json, or set another `output`."
            ) from None
        if newer:
            raise InputError(
                f"{location} has format {version}, and this Tertium reads up to {FORMAT}. Nothing was changed.\n"
                "Upgrade Tertium, or set another `output`."
            )
        self.cache = Cache(self.root / "cache")
        self.samples = self.root / "samples.json"
        self.debiasers = self.root / "debiasers"
        self.history = self.root / "history"  # only for publications in format 1
        self.publications, self.cards = self.root / "publications", self.root / "cards"
        self.card_settings = self.cards / "settings.json"
        self.warehouse = self.root / "warehouse.duckdb"
        self.documents = [self.root / name for name in ("report.html", "model-card.md", "summary.json")]
        self.report, self.model_card, self.summary = self.documents

    def card(self, model: str) -> Location:
        return self.cards / f"{model}.md"

    def create(self) -> None:
        if not self._marker.exists():
            write_text(self._marker, json.dumps({"format": FORMAT}) + "\n")

    def sweep(self) -> None:
        """Delete the temporary files that killed processes left behind."""
        for draft in self.root.rglob(f".*{UNFINISHED}*") if isinstance(self.root, Path) else ():
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                    draft.unlink()

    def path(self, step: Step) -> Location:
        return self._file("partitions", step, ".parquet")

    def header(self, step: Step) -> Header | None:
        """Return None if the partition is missing or damaged, so that it is rebuilt."""
        try:
            return partition.read_header(self.path(step))
        except (MissingFile, DamagedFile):
            return None

    def read(self, step: Step, side: str | None = None) -> pa.Table:
        path = self.path(step)
        try:
            return partition.read_table(path, side)
        except DamagedFile:
            path.unlink(missing_ok=True)
            raise TertiumError(
                f"{path} was damaged, and has been removed.\nRun again to rebuild it from the cache."
            ) from None

    def failure(self, step: Step, fingerprint: str) -> str | None:
        """Return the error of the step's last attempt, if that attempt had these inputs."""
        with suppress(OSError, ValueError, KeyError):
            record = json.loads(self._file("failures", step, ".json").read_text())
            return record["error"] if record["fingerprint"] == fingerprint else None
        return None

    def last_failure(self, step: Step) -> str | None:
        """Return the error of the step's last attempt, whatever its inputs."""
        with suppress(OSError, ValueError, KeyError):
            return json.loads(self._file("failures", step, ".json").read_text())["error"]
        return None

    def record_failure(self, step: Step, fingerprint: str, error: str) -> None:
        with suppress(TertiumError):  # a full disk must not hide the first error
            write_text(self._file("failures", step, ".json"), json.dumps({"fingerprint": fingerprint, "error": error}))

    def clear_failure(self, step: Step) -> None:
        self._file("failures", step, ".json").unlink(missing_ok=True)

    def _file(self, top: str, step: Step, suffix: str) -> Location:
        *folders, name = filter(None, (top, step.asset, step.model, step.language, *(step.part or "").split("|")))
        return self.root.joinpath(*folders, name + suffix)
