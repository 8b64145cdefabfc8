"""Telling received mail apart. Every message here was written for these tests."""

from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.delivery.inbound.parsing import MAX_BYTES, parse, parse_pasted
from baton.errors import InvalidInput

JO, OUR_ID = "jo@northwind.example", "<7k2m.1.0123456789abcdef@waymark.example>"
OWN_FOOTER = "Say the word, such as unsubscribe me, and you will get no more emails from us."
NOTE = f"Hi Jo,\n\nWe plan routes.\n\nSam\n12 Lantern Yard\n{OWN_FOOTER}"
WRAPPED = NOTE.replace(" me, and", "\nme, and")
MARKED = "\n".join(f"> {line}" for line in WRAPPED.splitlines())
YES = "Tuesday works for me."


def mail(text, subtype="plain", charset="utf-8", **headers):
    message = EmailMessage()
    for name, value in ({"From": f"Jo <{JO}>", "Subject": "Re: Routes"} | headers).items():
        message[name.replace("_", "-")] = value
    message.set_content(text, subtype, charset)
    return message.as_bytes()


def verdict(found):
    return found.kind if found.sure else "unsure"


SURE = """Unsubscribe
STOP
Remove me.
Please take me off your mailing list. Thanks
Not interested, please remove me from your list.
Can you remove me from this list?
Don’t email me again.
Hi Sam, we are happy with our supplier. Please do not contact us again.
Stop emailing me!!
I'd rather not hear from you.
Under GDPR I ask you to delete my personal data.
Bitte nehmen Sie mich aus Ihrem Verteiler.
Kein Interesse, bitte keine weiteren E-Mails.
Merci de ne plus me contacter.
Por favor, no me escriban más.
Por favor, remova meu e-mail da sua lista.
Non contattatemi più.
Graag mij uitschrijven.
Ta bort mig från er lista.
Proszę usunąć mnie z listy.
Больше не пишите мне.
Lütfen beni listenizden çıkarın.
今後のご連絡は不要です。
请不要再给我发邮件。
더 이상 메일 보내지 마세요.
الرجاء إلغاء الاشتراك"""
UNSURE = """No thanks.
No.
Not interested.
We're all set, thanks.
Please don't remove me from your list.
If you cannot do it under 5k, take me off your list.
Remove me from the list and write to Ana instead.
How do I unsubscribe?
Where did you get my address?
Lose my address.
I'd appreciate it if this was the last message I get from you.
I never signed up for this.
There is no need to follow up.
Kindly refrain from further correspondence.
unsubcribe
Don't contact me until March.
Consider this my reply.
I would prefer that you didn't write to me.
Enough.
See the last line of your note.
pls dont email
Kindly send nothing further.
Shall we leave it there?
Please leave our staff alone
Wir haben keinen Bedarf.
Ça ne nous intéresse pas.
Tafadhali usinitumie barua pepe tena.
Prašau daugiau man nerašyti.
Sent from my iPhone"""
REPLIES = """Yes, please send the prices.
Sounds good. Can you stop by on Tuesday?
I'm out of the office this week, but let's talk on Monday.
I'm not the right person. Try Ana, in copy.
Sorry, your note went to my spam folder. What does it cost?
Don't hesitate to contact me again next week.
Can it remove duplicate stops from a route?
Our deliveries failed twice last week with a 550 error. Can you help?
Yes! If you are not the intended recipient, delete this email and do not send it again.
Interested. To unsubscribe from our newsletter, click here.
👍
Gerne, rufen Sie mich morgen an.
Oui, n'hésitez pas à me contacter jeudi.
Gracias, ¿podemos hablar el lunes?
Grazie, mi interessa. Possiamo sentirci?
Спасибо, давайте созвонимся.
ご連絡ありがとうございます。資料をお送りください。
谢谢，请发报价给我。"""


@pytest.mark.parametrize(("texts", "wanted"), [(SURE, "opt_out"), (UNSURE, "unsure"), (REPLIES, "reply")])
def test_a_persons_words_decide_between_a_reply_and_an_opt_out(texts, wanted):
    found = {text: verdict(parse(mail(f"{text}\n\n{MARKED}"), [OWN_FOOTER])) for text in texts.splitlines()}
    assert {text: kind for text, kind in found.items() if kind != wanted} == {}


@pytest.mark.parametrize(
    "text",
    [
        f"{YES}\n\nOn Mon, 4 May 2026 at 09:10, Sam <\nsam@waymark.example> wrote:\n\n{MARKED}",
        f"On 4 May 2026, Sam wrote:\n{MARKED}\n\n{YES}",
        f"{YES}\n\n-----Original Message-----\nFrom: Sam\nSent: Monday\n\n{WRAPPED}",
        f"{YES}\n\nVon: Sam <sam@waymark.example>\nGesendet: Montag, 4. Mai 2026 09:10\nAn: Jo\n\n{WRAPPED}",
        f"From: Sam <sam@waymark.example>\nTo: Jo\n\n{WRAPPED}\n\n{YES}",
        f"{YES}\n\n2026年5月4日(月) 9:10 Sam <sam@waymark.example>:\n{MARKED}",
        f"{YES}\n\nW dniu 4.05.2026 o 09:10, Sam pisze:\n{MARKED}",
        f"{YES}\n\n发件人: Sam\n发送时间: 2026-05-04 09:10\n主题: Routes\n\n{NOTE}",
        f"{YES}\n\n> {OWN_FOOTER[:20]}\n{OWN_FOOTER[20:]}",
        f"{YES}\n\n{OWN_FOOTER} Or unsubscribe at https://waymark.example/unsubscribe/abc",
    ],
)
def test_our_quoted_footer_is_never_an_opt_out(text):
    for found in (parse(mail(text), [OWN_FOOTER]), parse_pasted(text, [OWN_FOOTER])):
        assert (found.kind, found.text) == ("reply", YES)
    assert verdict(parse_pasted(text.replace(YES, "Remove me."), [OWN_FOOTER])) == "opt_out"


def test_an_answer_to_the_footer_alone_or_without_words_is_unsure():
    assert verdict(parse_pasted(f"> {OWN_FOOTER}\n\nYes please.", [OWN_FOOTER])) == "unsure"
    assert verdict(parse(mail(MARKED), [OWN_FOOTER])) == "unsure"


def test_a_short_footer_does_not_hide_the_same_word_from_a_person():
    assert verdict(parse_pasted("Unsubscribe", ["Unsubscribe:"])) == "opt_out"


def test_html_only_mail_is_read_without_its_quotes():
    html = (
        "<html><head><style>p {color: red}</style></head><body><p>Tues<b>day</b>&nbsp;works.</p><!-- stop -->"
        "<div>On Mon, Sam wrote:<br></div><blockquote><p>Unsubscribe me.</p></blockquote><div>Café?</div>"
    )
    found = parse(mail(html, "html", "iso-8859-1"))
    assert (found.kind, found.text.split()) == ("reply", ["Tuesday", "works.", "Café?"])


@pytest.mark.parametrize(
    ("headers", "text", "wanted"),
    [
        ({"Auto_Submitted": "auto-replied"}, "Back on Monday.", "auto_reply"),
        ({"Subject": "Automatische Antwort: Routes"}, "Bin nicht da.", "auto_reply"),
        ({"Auto_Submitted": "auto-replied"}, "I have retired. Remove me from your list.", "unsure"),
        ({"Auto_Submitted": "auto-replied", "Subject": "unsubscribe"}, "Sent for you.", "opt_out"),
        ({"Subject": "Re: Routes - please remove me"}, "Thanks.", "unsure"),
        ({"Subject": "Re: Out of office: Routes"}, YES, "reply"),
        ({"Subject": "Re: Stop losing parcels"}, YES, "reply"),
        ({"Auto_Submitted": "no"}, YES, "reply"),
        ({"Auto_Submitted": "auto-generated"}, f"Your note was received with interest. {YES}", "reply"),
        ({"Precedence": "list", "List_Id": "<sales.northwind.example>"}, YES, "reply"),
        ({"From": "postmaster@northwind.example"}, f"It could not be delivered to Ana. {YES}", "reply"),
        ({"Subject": "Delivery failures"}, "We have 450 vans, and cannot deliver on time.", "reply"),
        ({"Subject": "Our news", "List_Id": "<news.example>"}, "Unsubscribe", "other"),
    ],
)
def test_only_headers_make_a_message_a_machines(headers, text, wanted):
    assert verdict(parse(mail(text, **headers))) == wanted


def report(kind, fields):
    return (
        f"From: MAILER-DAEMON@mx.example\nContent-Type: multipart/report; boundary=b\n\n--b\n\nSorry.\n--b\n"
        f"Content-Type: message/{kind}\n\n{fields}\n--b\nContent-Type: message/rfc822\n\n"
        f"Message-ID: {OUR_ID}\nTo: {JO}\nCc: copy@northwind.example\n\n{NOTE}\n--b--\n"
    ).encode()


def recipient(address, action, status, said):
    return (
        f"\nFinal-Recipient: rfc822; {address}\nAction: {action}\nStatus: {status}\nDiagnostic-Code: {said}\n"
    )


@pytest.mark.parametrize(
    ("action", "status", "said", "wanted"),
    [
        ("failed", "5.1.1", "smtp; 550 Who?", "dead_address"),
        ("failed", "5.0.0", "smtp; 550 No such user here", "dead_address"),
        ("failed", "5.2.2", "smtp; 552 Mailbox full", "bounce"),
        ("failed", "5.1.1", "smtp; 550 Sender address rejected: user unknown", "bounce"),
        ("failed", "4.4.7", "smtp; 450 Host not found", "bounce"),
        ("delayed", "4.4.1", "smtp; 421 Busy", "delay"),
    ],
)
def test_a_report_lists_only_the_address_that_failed(action, status, said, wanted):
    fields = recipient("fine@northwind.example", "delivered", "2.0.0", "smtp; 250 OK")
    found = parse(report("delivery-status", fields + recipient(JO, action, status, said)))
    assert (found.kind, found.addresses, found.references) == (wanted, [JO], [OUR_ID])


def test_a_full_mailbox_is_not_listed_with_a_dead_address():
    notice = (
        "Hi. This is the qmail-send program at mx.example.\n\n<full@northwind.example>:\nOver quota.\n\n"
        f"<{JO}>:\nNo such user.\n\n--- Below this line is a copy of the message.\n\nMessage-ID: {OUR_ID}\n"
    )
    found = parse(mail(notice, From="MAILER-DAEMON@mx.example", Subject="failure notice"))
    assert (found.kind, found.addresses, found.references) == ("dead_address", [JO], [OUR_ID])


def test_a_complaint_is_told_from_other_feedback():
    found = parse(report("feedback-report", "Feedback-Type: abuse\n"))
    assert (found.kind, found.addresses, found.references) == ("complaint", [JO], [OUR_ID])
    assert parse(report("feedback-report", "Feedback-Type: auth-failure\n")).kind == "other"


def test_a_bounce_that_a_person_attaches_is_their_reply():
    bounce = report("delivery-status", recipient(JO, "failed", "5.1.1", "smtp; 550 Unknown"))
    start = f"From: {JO}\nContent-Type: multipart/mixed; boundary=a\n\n--a\n\n{YES}\n--a\n"
    assert parse(f"{start}Content-Type: message/rfc822\n\n".encode() + bounce + b"--a--\n").kind == "reply"


def test_headers_are_decoded_and_a_name_cannot_pass_for_the_address():
    found = parse(
        b"From: =?utf-8?q?boss=40waymark=2Eexample=2C?= <Jo@Northwind.example>\n"
        b"Subject: Gr\xc3\xbc\xc3\x9fe\n"
        b"Date: Mon, 4 May 2026 09:10:00 +0200\nMessage-ID: <c@x>\nReferences: <a@x>\n <b@x>\n"
        b"Content-Type: text/plain; charset=none\n\nCaf\xe9 with you?"
    )
    assert (found.from_address, found.subject, found.text) == (JO, "Grüße", "Café with you?")
    assert (found.date.hour, found.message_id, found.references) == (7, "<c@x>", ["<b@x>", "<a@x>"])


def test_huge_or_deeply_nested_mail_is_read_in_part():
    start = f"From: {JO}\nContent-Type: multipart/mixed; boundary=0\n\n--0\n\n{YES}\n"
    nested = "".join(f"--{n}\nContent-Type: multipart/mixed; boundary={n + 1}\n\n" for n in range(5_000))
    attached = "--0\nContent-Type: image/png\n\n" + "A" * MAX_BYTES
    for rest in (nested, attached, "--0\n\n" * 100_000):
        found = parse((start + rest).encode())
        assert (found.text, found.partial) == (YES, True)
    assert parse(mail("<div>" * 3_000 + YES, "html")).text == YES


def test_what_is_not_mail_is_refused():
    with pytest.raises(InvalidInput, match="not a mail message"):
        parse(b"%PDF-1.7")


@settings(max_examples=60)
@given(st.integers(0, 500), st.binary(max_size=20))
def test_a_damaged_report_is_never_taken_for_a_person(at, damage):
    raw = report("delivery-status", recipient(JO, "failed", "5.1.1", "smtp; 550 Unknown"))
    assert parse(raw[: at + 35] + damage + raw[at + 40 :]).kind not in ("reply", "opt_out")
