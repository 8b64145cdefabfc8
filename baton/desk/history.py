"""The desk's methods for past turns: running one again, and pruning."""

from baton.desk.tending import Tending


class History(Tending):
    pass
