import pytest

from baton.batches.leads import read_leads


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
        ("Status", "complained", "subscribed"),
        ("Status", "spam", "not spam"),
        ("Status", "Marked spam", "Marked hot"),
        ("Status", "undelivered", "delivered"),
        ("Email Status", "hard_bounce", "not bounced"),
        ("Member status", "cleaned", "new"),
        ("Verification", "invalid", "valid"),
        ("Tags", "vip; no contact", "vip"),
        ("Lead Status", "No contact", "Attempted - no contact"),
        ("Event", "Bounced", "Delivered"),
        ("Bounced", "1", "0"),
        ("Bounces", "1.00E+00", "0.00E+00"),
        ("Bounced at", "2025-03-04", "NaN"),
        ("Email hard bounce reason", "UNKNOWN_USER", ""),
        ("IsEmailBounced", "true", "false"),
        ("Spam complaints", "2", "0"),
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
        ("Bounce rate", "41%"),
        ("Spam score", "2"),
        ("Phone status", "invalid"),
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


@pytest.mark.parametrize(
    "note",
    [
        *("Asked us to stop emailing", "Said stop emailing. Call instead", "Told us to stop", "Bounced"),
        *("Wants no further contact", "No more emails please", "Asked to be removed", "No contact"),
        *("Take her off the list", "Remove from our mailing list", "Doesn't want to hear from us"),
        *("Asked not to be contacted", "Asked us not to email him", "Reported our last mail as spam"),
        *("Wants off the list", "Asked us never to write again", "Said to stop emailing because of GDPR"),
        "Not interested, do not follow up",
        *("Last email bounced", "GDPR erasure request", "Not interested, unsubscribed"),
        *("Möchte nicht mehr kontaktiert werden", "Ne souhaite plus être contacté"),
    ],
)
def test_a_note_that_asks_to_be_left_alone_is_an_opt_out(note):
    assert skips(f'Email,Notes\na@acme.example,"{note}"') == ["opted out"]


@pytest.mark.parametrize(
    "note",
    [
        *("Called twice, no contact", "No contact yet", "No further contact since May", "Rang, got no email"),
        *(
            "Has not opted out",
            "Never unsubscribed",
            "Did not ask us to stop emailing",
            "Asked us to stop by",
        ),
        *("Wants to stop emailing spreadsheets around", "Complained about their carrier"),
        *("Bounced some ideas around", "Sells spam filters", "Cleaned up the record", "Don't write her off"),
    ],
)
def test_a_note_that_only_uses_the_same_words_is_none(note):
    assert skips(f'Email,Notes\na@acme.example,"{note}"') == [None]


def test_a_skip_names_its_column_and_words():
    text = (
        "Email,Status,Notes,Consent\na@acme.example,,,yes\na@acme.example,bounced,,yes\n"
        "b@acme.example,,Met in May. Asked us to stop emailing.,yes\nc@acme.example,,,\n"
    )
    assert [lead.detail for lead in read_leads(text.encode(), "leads.csv")] == [
        'Status says "bounced" on line 3',
        'Status says "bounced"',
        'Notes says "Asked us to stop emailing"',
        "Consent is empty",
    ]
