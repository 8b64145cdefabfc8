"""The default model. It is no LLM: it routes by rules, quotes the page and fills a template."""

from baton.models.extractive.model import ExtractiveModel

__all__ = ["ExtractiveModel"]
