"""The desk's methods for what was spent."""

from baton.desk.tending import Tending


class Accounting(Tending):
    pass
