"""The desk's methods for lead lists."""

from baton.desk.tending import Tending


class Batching(Tending):
    pass
