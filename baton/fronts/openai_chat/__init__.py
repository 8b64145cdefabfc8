"""Baton as a model behind OpenAI's Chat Completions API, for Open WebUI, LibreChat and the like."""

from baton.fronts.openai_chat.routes import router

__all__ = ["router"]
