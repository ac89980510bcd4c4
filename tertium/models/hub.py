"""Fetching files from the model hub, or from its local cache when the hub is unreachable."""

import time
from pathlib import Path

from tertium.core.errors import InputError, TertiumError, nearest
from tertium.core.progress import notice_once
from tertium.models.config import ModelSource

_CACHE_SECONDS = 60
_CONFIGS = ("config.json", "adapter_config.json")
_NOT_FOUND = 404
_OVERLOADED = 429  # this status and all above it
_configs: dict[tuple[str, str | None], tuple[float, Path]] = {}
_last_probe: list[tuple[float, bool]] = []  # when the hub was last probed, and whether it was unreachable


class HubUnreachable(TertiumError):
    """It has the exit code of bad input, but a schedule retries it as a transient error."""

    exit_code = InputError.exit_code


def is_out_of_reach(model: str) -> bool:
    """Probe the hub once for all files, since its client would spend half a minute retrying each."""
    if not _last_probe or time.monotonic() - _last_probe[0][0] > _CACHE_SECONDS:
        offline = not (_responds(model) or _responds(model))
        _last_probe[:] = [(time.monotonic(), offline)]
    return _last_probe[0][1]


def _responds(model: str) -> bool:
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(model, "config.json"))
    except errors.HfHubHTTPError as error:
        return error.response.status_code < _OVERLOADED  # a 401 or 404 still shows that the hub is up
    except ValueError:
        return True  # the download will report a malformed name
    except Exception:  # the transport's errors share no class with the hub's
        return False
    return True


def config_files(source: ModelSource) -> tuple[Path, Path]:
    """config.json and adapter_config.json in the hub's cache, of which one exists. Offline, the last ones fetched.

    Their folder is named for the commit.
    """
    folder = _config_folder(source)
    return folder / _CONFIGS[0], folder / _CONFIGS[1]


def _config_folder(source: ModelSource) -> Path:
    from huggingface_hub import errors, hf_hub_download

    name, key = source.model, (source.model, source.revision)
    if key in _configs and time.monotonic() - _configs[key][0] < _CACHE_SECONDS:
        return _configs[key][1]
    offline = is_out_of_reach(name)

    def fetch(file: str, revision: str | None) -> Path:
        return Path(hf_hub_download(name, file, revision=revision, local_files_only=offline)).parent

    try:
        try:
            path = fetch(_CONFIGS[0], source.revision)
        except errors.EntryNotFoundError:
            path = fetch(_CONFIGS[1], source.revision)
        if not offline:
            model_file(name, path.name, _CONFIGS[1])
    except errors.GatedRepoError:
        raise InputError(
            f"{name} is gated.\nAccept its terms at https://huggingface.co/{name}, and set HF_TOKEN."
        ) from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{name} has no revision `{source.revision}`.\nGive a branch, tag or commit.") from None
    except (OSError, ValueError, errors.EntryNotFoundError) as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if isinstance(error, errors.HFValidationError) or (response is not None and response.status_code < _OVERLOADED):
            raise InputError(
                f"The model `{name}` was not found, or access to it was refused.{_downloaded_like(name)}\n"
                "Check the spelling of the hub id or folder. A private or gated model needs HF_TOKEN."
            ) from None
        raise unreachable(name) from None
    if offline:
        notice_once("The hub is out of reach, so its models are used as they were last downloaded.")
    _configs[key] = (time.monotonic(), path)
    return path


def model_file(model: str, revision: str, name: str) -> Path | None:
    """Return None only if the hub has confirmed that there is no such file. Raise if it cannot be reached."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    if (known := try_to_load_from_cache(model, name, revision=revision)) is not None:
        return Path(known) if isinstance(known, str) else None
    try:
        return Path(hf_hub_download(model, name, revision=revision, local_files_only=is_out_of_reach(model)))
    except errors.RemoteEntryNotFoundError:
        return None
    except OSError as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if response is not None and response.status_code == _NOT_FOUND:  # a mirror sends it without the hub's own code
            return None
        raise unreachable(model) from None


def file_size(model: str, revision: str, name: str) -> tuple[int, bool] | None:
    """A file's bytes and whether it is downloaded, or None if the hub has no such file."""
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    if (known := try_to_load_from_cache(model, name, revision=revision)) is not None:
        return (Path(known).stat().st_size, True) if isinstance(known, str) else None
    if is_out_of_reach(model):
        raise unreachable(model)
    try:
        return get_hf_file_metadata(hf_hub_url(model, name, revision=revision)).size or 0, False
    except errors.RemoteEntryNotFoundError:
        return None
    except OSError:
        raise unreachable(model) from None


def unreachable(model: str) -> HubUnreachable:
    """The error for files that are not downloaded. The next attempt probes the hub again."""
    _last_probe.clear()
    return HubUnreachable(
        f"The model `{model}` is not wholly downloaded, and the hub cannot be reached.{_downloaded_like(model)}\n"
        "Check the network and the spelling. Or give a folder that holds the model, or a `revision` that is here."
    )


def _downloaded_like(name: str) -> str:
    from huggingface_hub import errors, scan_cache_dir

    try:
        ids = [repo.repo_id for repo in scan_cache_dir().repos if repo.revisions and repo.repo_id != name]
    except (OSError, ValueError, errors.CacheNotFound):
        return ""
    by_spelling = {repo_id if "/" in name else repo_id.rpartition("/")[2]: repo_id for repo_id in ids}
    near = nearest(name, by_spelling, cutoff=0.9 if "/" in name else 0.75)
    return f" Did you mean `{by_spelling[near]}`?" if near else ""
