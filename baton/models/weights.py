"""Finds a local model's files, in a folder or on the Hugging Face Hub."""

import json
import os
import re
from http import HTTPStatus
from pathlib import Path

from baton.errors import ModelError

NEEDED = ("config.json", "tokenizer.json")
INDEX = "model.safetensors.index.json"
OPTIONAL = (
    "generation_config.json",
    "chat_template.jinja",
    "special_tokens_map.json",
    "tokenizer_config.json",
    INDEX,
)


def find_weights(source: str) -> Path:
    folder = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's own raises on an unknown user
    if not folder.is_dir():
        if folder.is_absolute() or source.startswith((".", "~")) or source.count("/") != 1:
            message = f"There is no folder {source}. Name a folder, or a Hugging Face model as OWNER/NAME."
            raise ModelError(message, code="model_unknown")
        folder = _download(source)
    for needed in (*NEEDED, "*.safetensors"):
        if not any(folder.glob(needed)):
            message = f"{source} has no {needed}. Name a chat model in Hugging Face's safetensors format."
            raise ModelError(message, code="model_unknown")
    return folder.absolute()


def _download(model_id: str) -> Path:
    """The model's folder in the Hub's cache. Only an incomplete one needs the network."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Read on import.
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    try:
        config = try_to_load_from_cache(model_id, "config.json")
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
        return _fetch(model_id)
    except (OSError, HFValidationError) as error:
        if isinstance(error, RepositoryNotFoundError | HFValidationError) or _is_not_found(error):
            message = (
                f"Hugging Face has no open model {model_id} in safetensors format. "
                "Check the name, or set HF_TOKEN if it is gated."
            )
            raise ModelError(message, code="model_unknown") from error
        reason = str(error).strip().partition("\n")[0][:160]
        message = f"{model_id} could not be downloaded ({reason}). Check the name, the network and the disk."
        raise ModelError(message, code="model_unreachable") from error


def _fetch(model_id: str) -> Path:
    """Download each file by name, as some mirrors cannot list a repository. Shows progress on stderr."""
    from huggingface_hub import hf_hub_download

    folder = Path(hf_hub_download(model_id, "config.json")).parent

    def fetch(name: str) -> None:
        try:
            hf_hub_download(model_id, name, revision=folder.name)  # The folder is named for its commit.
        except OSError as error:
            if not _is_not_found(error):
                raise

    for name in (*NEEDED, *OPTIONAL):
        fetch(name)
    # The weights come last, so a folder that has them all is complete.
    for name in _weight_files(folder):
        fetch(name)
    return folder


def _is_not_found(error: Exception) -> bool:
    """Whether the server said 404. The client reports a mirror's plain 404 as a failed connection."""
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    return response is not None and response.status_code == HTTPStatus.NOT_FOUND


def _is_complete(folder: Path) -> bool:
    return all((folder / name).exists() for name in (*NEEDED, *_weight_files(folder)))


def _weight_files(folder: Path) -> list[str]:
    if not (folder / INDEX).exists():
        return ["model.safetensors"]
    try:
        names = set(json.loads((folder / INDEX).read_bytes())["weight_map"].values())
    except (ValueError, LookupError, TypeError, AttributeError):
        names = set()
    if not names or not all(re.fullmatch(r"[\w.-]+\.safetensors", str(name)) for name in names):
        message = f"Its {INDEX} does not list safetensors files. Name another model."
        raise ModelError(message, code="model_unknown")
    return sorted(names)
