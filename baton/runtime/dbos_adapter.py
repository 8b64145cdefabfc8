"""Every use of a private or undocumented part of DBOS. A test fails if an upgrade moves one of them."""

from dbos import DBOS
from dbos import error as dbos_error
from dbos._utils import INTERNAL_QUEUE_NAME
from sqlalchemy import TableClause, column, table

# The queue that every process listens to, whether or not it is a worker.
INTERNAL_QUEUE: str = INTERNAL_QUEUE_NAME


def listen_to(dbos: DBOS, queues: list[str]) -> None:
    """`DBOS.listen_queues` is refused after the launch, though DBOS reads this list anew every second."""
    dbos._listening_queues = queues


def step_of(error: dbos_error.DBOSUnexpectedStepError) -> int:
    """The number of the step at which a replay met another step than the recorded one."""
    return int(error.inputs[1])


def workflows_table(schema: str | None) -> TableClause:
    return table("workflow_status", column("workflow_uuid"), schema=schema)


def steps_table(schema: str | None) -> TableClause:
    return table("operation_outputs", column("workflow_uuid"), column("output"), schema=schema)
