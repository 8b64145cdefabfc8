import pytest

from baton.evidence.checks import check_claim


@pytest.mark.parametrize(
    "amount", ["1,200", "1200", "1.2k", "1.200", "1 200", "twelve hundred", "over 1,000", "about 1,250"]
)
def test_a_number_may_be_spelled_or_rounded_another_way(amount):
    assert check_claim(f"Acme has {amount} stores.", "Acme runs 1,200 stores.") == []


@pytest.mark.parametrize("amount", ["120", "1.2", "1,000", "over 1,500", "12k", "thousands of"])
def test_another_number_is_flagged(amount):
    [flag] = check_claim(f"Acme has {amount} stores.", "Acme runs 1,200 stores.")
    assert flag.kind == "number"


@pytest.mark.parametrize("date", ["5 March 2024", "March 5th, 2024", "2024-03-05", "05.03.2024", "March"])
def test_a_date_may_be_spelled_another_way(date):
    assert check_claim(f"Acme has been open since {date}.", "Acme opened on Mar. 5, 2024.") == []


def test_a_denial_that_the_evidence_shares_is_no_flip():
    assert check_claim("It needs no manual setup.", "It works without manual setup.") == []


def test_a_claim_about_something_else_is_unsupported():
    [flag] = check_claim("The bakery sells sourdough bread.", "Acme runs 1,200 stores.")
    assert flag.kind == "unsupported"


def test_a_name_matches_however_its_accents_are_encoded():
    assert check_claim("The owner is Mu\u0308ller.", "The owner is M\u00fcller.") == []
