import pytest

from baton.delivery import lists
from baton.errors import InvalidInput


@pytest.mark.parametrize(
    "text",
    [
        "ann@acme.example\nbeta.example\n",
        "# Do not write to these\r\n\r\n Ann@Acme.example \r\n*.beta.example # a customer\r\n",
        "Ann Lee <ann@acme.example>\nhttps://www.beta.example/",
        "mailto:ann@acme.example\r@beta.example",
        'Name,E-mail,Domain,By\n"Lee, Ann",ann@acme.example,acme.example,me@us.example\n,,beta.example,',
        "Name\tEmail\tWebsite\nAnn\tann@acme.example\tacme.example\n\t\t\nAll\tbeta.example\t\n",
        "sep=;\nOpt-outs;\n;\nName;Email\nAnn;ann@acme.example\nAll;beta.example\n",
        "Email;Note\nann@acme.example;rang, wrote, rang, left\nbeta.example;\n",
        "Ann,ann@acme.example,acme.example\nBeta,beta.example,\n",
    ],
)
def test_a_list_is_read_however_it_was_saved(text):
    assert lists.read(text) == (["ann@acme.example", "beta.example"], [])


def test_a_mistyped_address_is_reported_and_does_not_suppress_its_company():
    text = "email,domain\nann@acme.example,acme.example\nbob@beta,beta.example\n"
    assert lists.read(text) == (["ann@acme.example"], [3])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no address"), ("name\nAnn\n", "no address"), ('"a@acme.example\nb@acme.example\n', "quotes")],
)
def test_a_file_that_cannot_be_read_says_why(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        lists.read(text)
