import pytest

from baton.leads import read_leads


def skips(text, **columns):
    return [lead.skip for lead in read_leads(text.encode(), "leads.csv", columns)]


@pytest.mark.parametrize(
    ("header", "refusing", "willing"),
    [
        ("Email Opt Out", "1", "0"),
        ("HasOptedOutOfEmail", "TRUE", "FALSE"),
        ("Opted out of email: One to One", "Yes", "(No value)"),
        ("unsubscribed_at", "2025-03-04", ""),
        ("Do-Not-Contact", "✓", "-"),
        ("DNC", "ask Sam", "no"),
        ("Do not call or email", "x", ""),
        ("Werbesperre", "WAHR", "FALSCH"),
        ("Désabonné", "oui", "non"),
        ("Dado de baja", "Sí", "No"),
        ("Opt-in", "no", "yes"),
        ("Opt-in / opt-out", "opt-out", "opt-in"),
        ("Email consent", "", "2025-03-04"),
        ("Einwilligung", "offen", "ja"),
        ("No consent", "yes", "no"),
        ("Not subscribed to email", "true", "false"),
        ("Consent withdrawn", "2025-03-04", ""),
        ("Subscribed", "Unsubscribed", "Subscribed"),
        ("Do not allow Emails", "Do Not Allow", "Allow"),
        ("Status", "Never contact", "Never contacted"),
        ("Description", "Suppressed", "Sells fire suppression"),
        ("Stage", "Do Not Contact", "Cold"),
        ("Email Status", "Opted out", "Verified"),
        ("Notes", "Rang her. Please don’t email again", "Do not call before ten"),
        ("Anything else", "Unsubscribed", "Subscribed"),
    ],
)
def test_an_opt_out_is_found_however_it_is_put(header, refusing, willing):
    assert skips(f"Email,{header}\na@acme.example,{refusing}\nb@acme.example,{willing}") == [
        "opted out",
        None,
    ]


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Do Not Call", "1"),
        ("SMS opt out", "1"),
        ("Unsubscribe link", "x"),
        ("Opt-in", ""),
        ("Consent source", "Fair"),
        ("Company", "DNC"),
    ],
)
def test_other_columns_stop_nobody(header, value):
    assert skips(f"Email,{header}\na@acme.example,{value}") == [None]


def test_an_opt_out_on_a_later_row_covers_the_earlier_one():
    text = "Email,Opt out\na@acme.example,\nb@acme.example,\nc@acme.example; A@acme.example,yes"
    assert skips(text) == ["opted out", None, "opted out"]


def test_an_opt_out_covers_the_persons_other_addresses():
    text = "Email,Secondary Email,Opt out\nb@acme.example,,\na@acme.example,b@acme.example,yes"
    assert skips(text) == ["opted out", "opted out"]


def test_an_unquoted_comma_does_not_hide_an_opt_out():
    assert skips("Email,Company,City,Opt out\na@acme.example,Acme, Inc,,yes") == ["opted out"]


def test_a_named_column_adds_to_the_known_ones_and_an_empty_name_turns_them_off():
    text = "Email,Red,Opt out\na@acme.example,x,\nb@acme.example,,x\nc@acme.example,,"
    assert skips(text, opted_out="red") == ["opted out", "opted out", None]
    assert skips(text, opted_out="") == [None, None, None]
