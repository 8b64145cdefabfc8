import pytest

from baton import BlockingDesk
from baton.errors import InvalidInput
from tests.support.script import pending


@pytest.mark.parametrize(
    ("message", "another"),
    [("Hello", "Goodbye"), ("/help", "/inbox"), ("/revise REF Shorter", "/revise REF Longer")],
)
def test_a_key_repeats_its_own_message_and_refuses_another(database, desk, user, message, another):
    ref = pending(desk, user).ref
    message, another = (text.replace("REF", ref) for text in (message, another))
    with BlockingDesk(desk.settings, worker=False) as submitting:
        first = submitting.chat(user, message, key="k")
        assert submitting.chat(user, f" {message}\r\n", key="k").id == first.id
        with pytest.raises(InvalidInput, match="used for another message"):
            submitting.chat(user, another, key="k")
