from contextlib import ExitStack

import pytest

from tests.support.drivers.slack import in_slack


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(in_slack(**options))
