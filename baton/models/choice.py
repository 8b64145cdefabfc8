"""Turns a model's name into a model. Each kind is imported only when it is named."""

from agents import Model

from baton.models.servers import open_server
from baton.records import EXTRACTIVE
from baton.settings import Settings

LOCAL = "local:"


def open_model(name: str, settings: Settings) -> Model:
    """Quick, and contacts nothing. Use the model on one event loop, and `await model.close()` at the end."""
    if name == EXTRACTIVE:
        from baton.models.extractive import ExtractiveModel

        return ExtractiveModel()
    if name.startswith(LOCAL):
        from baton.models.local import LocalModel

        return LocalModel(name.removeprefix(LOCAL), prompt_cache=settings.local_prompt_cache)
    return open_server(name, settings)
