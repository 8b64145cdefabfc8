import email
import email.policy

from hypothesis import example, given
from hypothesis import strategies as st

from baton.delivery import message
from baton.persistence.tables import DraftRow, VersionRow
from baton.text import one_line
from tests.support.script import SENDER, TO, pending

lines = st.text(min_size=1, max_size=200).map(one_line).filter(bool)


@given(lines)
@example("=?utf-8?q?Hi=0D=0ABcc:_x@other.example?=")
@example("Grüße, 東京 " * 18 + "!")
def test_any_subject_arrives_as_reviewed_and_adds_no_header(subject):
    version = VersionRow(
        sender_name=subject, sender_address="a@b.example", recipient=TO, subject=subject, body="Hi", hash="0"
    )
    version.draft = DraftRow(id="7k2m", kind="email")
    content = message.compose(version, "a@b.example", TO)
    mail = email.message_from_bytes(content, policy=email.policy.SMTP)
    assert (mail["Subject"], len(mail.keys()), content.isascii()) == (subject, 9, True)
    assert [found.addr_spec for found in mail["From"].addresses] == ["a@b.example"]
    assert b"\n" not in content.replace(b"\r\n", b"")


def test_international_names_domains_and_awkward_lines_arrive_whole(open_desk, server):
    sender = SENDER | {"name": "Müller, Jörg", "address": "jm@bücher.example"}
    desk = open_desk(senders={"default": sender}, **server.settings())
    user = desk.identify()
    body = f"Grüße\n.\n..\nQUIT\n{'lang ' * 400}Ende"
    draft = desk.edit(user, pending(desk, user, "info@straße.example").ref, body=body)
    desk.approve(user, draft.ref)
    (mail,) = server.received
    assert (mail.sender, mail.recipients) == ("jm@xn--bcher-kva.example", ["info@xn--strae-oqa.example"])
    assert mail.message["From"].addresses[0].display_name == "Müller, Jörg"
    assert mail.message.get_content().splitlines() == draft.body.splitlines()
    assert max(map(len, mail.content.partition(b"\r\n\r\n")[2].splitlines())) <= 76


def test_letters_beyond_ascii_before_the_at_need_a_server_that_takes_them(open_desk, serve_mail, send):
    old, new = serve_mail(), serve_mail(enable_SMTPUTF8=True)
    assert "SMTPUTF8" in send(open_desk(**old.settings()), "zoë@northwind.example").delivery.receipt
    send(open_desk(**new.settings()), "zoë@northwind.example")
    assert (old.received, new.received[0].recipients) == ([], ["zoë@northwind.example"])
    assert "To: zoë@northwind.example\r\n".encode() in new.received[0].content


def test_without_a_public_url_the_way_out_is_a_reply(desk, server, send):
    draft = send(desk)
    mail = server.received[0].message
    assert (SENDER["postal_address"] in draft.body, "reply" in draft.footer) == (True, True)
    assert mail["List-Unsubscribe"] == f"<mailto:{SENDER['address']}?subject=unsubscribe>"
    assert "List-Unsubscribe-Post" not in mail


def test_the_headers_repeat_the_link_that_was_reviewed(open_desk, server):
    desk = open_desk(public_url="https://desk.waymark.example/baton/")
    draft = pending(desk, user := desk.identify())
    open_desk(**server.settings()).approve(user, draft.ref)
    link, content = draft.body.split()[-1], server.received[0].content.decode()
    assert link.startswith("https://desk.waymark.example/baton/unsubscribe/")
    assert f"List-Unsubscribe: <{link}>\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n" in content
