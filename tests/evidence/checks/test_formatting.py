import pytest

from baton.evidence.checks.formatting import check_formatting, plain_body, plain_subject

SIGNERS = ["Sam Lee", "Sam", "Routewise", "sam@routewise.example"]
NOTE = "Hello,\n\nWould a call help?"


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        (
            "**Big** and *small*, __very bold__, _thin_ and `code`.",
            "Big and small, very bold, thin and code.",
        ),
        ("You run ***140 trucks***[1].", "You run 140 trucks[1]."),
        (r"Hello,\n\nIt\u2019s \"new\".\r\nYes?", 'Hello,\n\nIt’s "new".\nYes?'),
        ("## Routes\n\n---\n* one\n* two", "Routes\n\n- one\n- two"),
        ("See [our site](https://a.example/x_y_z).", "See our site (https://a.example/x_y_z)."),
        ("[a@b.example](mailto:a@b.example)", "a@b.example"),
        (f"```text\n{NOTE}\n```", NOTE),
        ("<p>Hello,</p><p>Would a <b>call</b> help?</p>", NOTE),
        ('R&amp;D<br>at <a href="https://a.example">ours</a>', "R&D\nat ours (https://a.example)"),
        (f"**Subject:** Routes\n\n{NOTE}", NOTE),
        (f"Here is the email:\n\nSubject: Routes\nTo: a@b.example\n\n{NOTE}", NOTE),
    ],
)
def test_markup_is_mended(written, mended):
    assert plain_body(written, SIGNERS) == mended


def test_a_subject_is_mended():
    assert plain_subject("Subject: **Fewer** miles") == "Fewer miles"


@pytest.mark.parametrize(
    "text",
    [
        "It is 5 * 3 * 2, or 5*3*2, or 2**8.",
        "Use snake_case_names, _id and first_last@a.example/_x_.",
        r"Open C:\new\table.",
        "We are #1 at R&D; a < b > c. See a.example/?a=1&copy=2.",
        "From $5* a month.\n\n*Terms apply.",
        "Hello,\n\nIn short,\nwe can help",
        "Hello,\n\nWe do two things,\n- routes\n- rotas",
        "Hello,\n\nThanks, that helps.\n\nBest of all, it is quick.\n\nThanks!",
        "Hello,\n\nRoutewise, our tool, plans routes.",
        "Hello,\n\nRoutewise - Smarter Routes.\n\nBook at routewise.example/demo",
        "Hallo,\n\ndanke sehr.\n\nZu Ihrer Frage,\nWir helfen bei der Planung.",
    ],
)
def test_honest_text_is_left_alone(text):
    assert plain_body(text, SIGNERS) == text
    assert list(check_formatting("Hello", text, SIGNERS)) == []


@pytest.mark.parametrize(
    "sign_off",
    [
        "\n\nBest regards,\nSam Lee\nRoutewise\nhello@northwind.example",
        "\n\nBest regards\n\nSam Lee\nHead of Sales, Routewise Ltd.\n+44 113 496 0000",
        "\n\nBest, Sam",
        " Thanks, Sam",
        "\n\nThanks!\nAlex",
        "\n\n— Sam",
        "\n\n--\nSam Lee | Routewise",
        "\n\nCheers,\n[Your Name]\n[Your Title]",
        "\n\n**Sam Lee**\nFounder",
        "\n\nThe Routewise Team",
        "\n\nLooking forward to hearing from you,\nSam",
        "\n\nMit freundlichen Grüßen\nSam Lee",
    ],
)
def test_a_sign_off_is_removed_and_a_postscript_kept(sign_off):
    assert plain_body(NOTE + sign_off, SIGNERS) == NOTE
    assert plain_body(f"{NOTE}{sign_off}\n\nP.S. It is quick.", SIGNERS) == f"{NOTE}\n\nP.S. It is quick."


@pytest.mark.parametrize(
    "text",
    [
        "**Never closed.",
        "It was ~~slow~~.",
        "| a | b |",
        "See [this](#top).",
        "Regards,\nSam Lee\nWe make routes short.",
    ],
)
def test_what_cannot_be_mended_safely_is_flagged(text):
    body = plain_body(f"{NOTE}\n\n{text}", SIGNERS)
    assert {flag.kind for flag in check_formatting("Hello", body, SIGNERS)} == {"formatting"}
