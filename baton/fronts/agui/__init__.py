"""Baton as an AG-UI agent, for CopilotKit, assistant-ui and the like. A review is an interrupt."""

from baton.fronts.agui.routes import router

__all__ = ["router"]
