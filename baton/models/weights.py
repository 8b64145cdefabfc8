"""Finds a local model's files, in a folder or on the Hugging Face Hub."""

import os
from pathlib import Path

from baton.errors import ModelError

# A repository often holds the same weights in several formats.
FILES = [
    "config.json",
    "generation_config.json",
    "chat_template.jinja",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "model*.safetensors",
    "model.safetensors.index.json",
]


def find_weights(source: str) -> Path:
    folder = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's own raises on an unknown user
    if not folder.is_dir():
        if folder.is_absolute() or source.startswith((".", "~")) or source.count("/") != 1:
            message = f"There is no folder {source}. Name a folder, or a Hugging Face model as OWNER/NAME."
            raise ModelError(message, code="model_unknown")
        folder = _download(source)
    for needed in ("config.json", "tokenizer.json", "*.safetensors"):
        if not any(folder.glob(needed)):
            message = f"{source} has no {needed}. Name a chat model in Hugging Face's safetensors format."
            raise ModelError(message, code="model_unknown")
    return folder.absolute()


def _download(model_id: str) -> Path:
    """Shows progress on stderr. With no network, an earlier download is used."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Read on import.
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    try:
        return Path(snapshot_download(model_id, allow_patterns=FILES))
    except (RepositoryNotFoundError, HFValidationError) as error:
        message = (
            f"Hugging Face has no open model {model_id}. Check the name, or set HF_TOKEN if it is gated."
        )
        raise ModelError(message, code="model_unknown") from error
    except OSError as error:
        reason = str(error).strip().partition("\n")[0][:160]
        message = f"{model_id} could not be downloaded ({reason}). Check the name, the network and the disk."
        raise ModelError(message, code="model_unreachable") from error
