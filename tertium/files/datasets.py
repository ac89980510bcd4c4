"""A Hugging Face dataset: a folder that `save_to_disk` wrote, a copy of a repository, or an address on the hub."""

import re
from functools import cache
from pathlib import Path

from tertium.core.errors import InputError, first_line

HUB = "hf://datasets/"
_SUFFIXES = (".arrow", ".parquet", ".csv", ".tsv", ".jsonl", ".jsonl.gz")
# As in `test-00000-of-00002.parquet`, and in `test/0000.parquet` of the hub's own conversion.
_SHARD = re.compile(r"-\d{5}-of-\d{5}.*|(?<![^/])0\d{3}\.parquet$")


def data_files(folder: Path) -> list[Path]:
    """The shards of the one table that a folder holds."""
    tables: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder).as_posix()
        if relative.endswith(_SUFFIXES) and not re.search(r"(^|/)(\.|cache-)", relative) and path.is_file():
            tables.setdefault(_SHARD.sub("", relative), []).append(path)
    if not tables:
        raise InputError(f"{folder} is a folder with no data files.\nGive a file, or a folder that holds a dataset.")
    if len(tables) > 1:
        choices = [
            files[0].parent if files[0].suffix == ".arrow" or name.endswith("/") else files[0]
            for name, files in tables.items()
        ]
        raise InputError(
            f"{folder} is a folder with several splits or files: "
            f"{', '.join(choice.relative_to(folder).as_posix() for choice in choices[:20])}.\n"
            "Add one to its path, or list several."
        )
    return tables.popitem()[1]


def local_path(source: str | Path) -> Path:
    return _downloaded(source) if isinstance(source, str) and source.startswith("hf://") else Path(source)


@cache
def _downloaded(address: str) -> Path:
    import huggingface_hub

    try:
        uri = huggingface_hub.parse_hf_uri(address.replace("@~parquet", "@refs/convert/parquet"))  # DuckDB's short form
    except ValueError:
        uri = None
    if not uri or uri.type != "dataset" or ".." in uri.path_in_repo.split("/"):
        raise InputError(f"{address} is not a dataset's address.\nWrite {HUB}OWNER/NAME, with any @REVISION and /PATH.")
    path = uri.path_in_repo
    patterns = [path, f"{path}/*"] if path else [f"*{suffix}" for suffix in _SUFFIXES]
    try:
        folder = huggingface_hub.snapshot_download(
            uri.id, repo_type="dataset", revision=uri.revision, allow_patterns=patterns
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address} cannot be downloaded: {first_line(error)}\nCheck the name. A private dataset needs HF_TOKEN."
        ) from None
    return Path(folder) / path
