import pytest

from baton import Settings
from baton.errors import InvalidInput
from baton.settings.mail import Mailbox


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["Mon", "Tuesday"], "mon tue"),
        (["THURS.", " Tues ", "tue"], "tue thu"),
        ("Mon \u2013 Wed, and Fridays", "mon tue wed fri"),
        (["Saturday to Monday"], "mon sat sun"),
        ("weekdays", "mon tue wed thu fri"),
        ("Every day", "mon tue wed thu fri sat sun"),
    ],
)
def test_days_are_read_as_people_write_them(written, meant):
    assert " ".join(Mailbox(days=written).days) == meant


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("9:00 \u2013 17:00", "09:00-17:00"),
        ("9-17", "09:00-17:00"),
        ("0900\u20141730", "09:00-17:30"),
        ("9.30 to 17h", "09:30-17:00"),
        ("9 a.m. - 5:30 PM", "09:00-17:30"),
        ("9-5pm", "09:00-17:00"),
        ("1-5pm", "13:00-17:00"),
        ("noon until midnight", "12:00-00:00"),
        ("18:00-24:00", "18:00-00:00"),
        ("22:00:00-06:00:00", "22:00-06:00"),
        (["9:00", "17:00"], "09:00-17:00"),
    ],
)
def test_hours_are_read_as_people_write_them(written, meant):
    assert "{:%H:%M}-{:%H:%M}".format(*Mailbox(hours=written).hours) == meant


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"days": ["T"]}, "'t' names no one day"),
        ({"days": "Mon-"}, "names no one day"),
        ({"hours": "9-5"}, "afternoon or the next morning"),
        ({"hours": "9:00-17:00 CET"}, "time_zone"),
        ({"hours": "9:00-25:00"}, "hour must be"),
    ],
)
def test_a_schedule_that_is_not_clear_is_refused_with_the_reason(wrong, said):
    with pytest.raises(InvalidInput, match=said):
        Settings(mail=wrong)
