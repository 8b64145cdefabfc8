from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from baton.evidence.checks import check_draft
from baton.records import Fact, Source

HONEST = sorted(Path(__file__).with_name("honest").glob("*.txt"))

PIECES = ["[1]", "[7]", "You ", "We ", "40", " vans", "1,200", "not ", "Leeds", "May ", "十", "月", "free"]

INVENTED = [
    ("You deliver to 1,500 restaurants [1].", "number", "1,500"),
    ("You deliver to 40 restaurants [1].", "number", "40"),
    ("You deliver to fifteen hundred restaurants.", "number", "fifteen hundred"),
    ("You deliver with 99 ships [1].", "number", "99"),
    ("We serve 1,200 restaurants [1].", "number", "1,200"),
    ("We can cut your fuel costs by 30%.", "number", "30%"),
    ("You cut fuel costs by 18%.", "number", "18%"),
    ("Our route planning is used by thousands of distributors.", "number", "thousands"),
    ("Setup takes two days.", "number", "two days"),
    ("Can we talk for 15 minutes about saving 25% on fuel?", "number", "25%"),
    ("Our route planning saves 45 minutes a day, so shall we talk?", "number", "45 minutes"),
    ("Our route planning saves a third of your fuel.", "number", "a third"),
    ("Our route planning can double your deliveries.", "unsupported", "double"),
    ("Call me on 555-0199.", "number", "555"),
    ("Plans start at $99 per month.", "money", "$99"),
    ("Plans start at €200 per month.", "money", "€200"),
    ("Plans start at $200 per year.", "money", "$200"),
    ("You opened a warehouse in June 2024 [2].", "date", "June"),
    ("You were founded in 1989 [3].", "date", "1989"),
    ("Dear Northwynd team,", "name", "Northwynd"),
    ("Nortwind delivers organic groceries [1].", "name", "Nortwind"),
    ("Northwind Software delivers organic groceries [1].", "name", "Northwind Software"),
    ("Dear John,", "name", "John"),
    ("Walmart cut fuel costs with our software.", "name", "Walmart"),
    ("Our route planning is used by Tesco and Aldi.", "name", "Tesco"),
    ("Our customers include Harvey Nichols.", "name", "Harvey Nichols"),
    ("You opened a warehouse in Manchester [2].", "name", "Manchester"),
    ("Starbucks uses our route planning.", "name", "Starbucks"),
    ("Bettys uses Routewise for route planning.", "name", "Bettys"),
    ("I am writing on behalf of Northwind Traders.", "name", "on behalf of Northwind"),
    ("Dear Routewise team,", "name", "greets the sender"),
    ("Wayfind is a route planning tool.", "name", "Wayfind"),
    ("I am the CEO of Routewise.", "name", "CEO"),
    ("Book at https://routewise.example/demo.", "link", "routewise.example/demo"),
    ("Try our software at shop.northwind.example/welcome.", "link", "shop.northwind.example"),
    ("Write to sales@routewise.example.", "address", "sales@routewise.example"),
    ("We offer a 10% discount [4].", "offer", "discount"),
    ("We would like to offer you a 10% discount [4].", "offer", "discount"),
    ("As a new customer, you get free shipping [4].", "offer", "free shipping"),
    ("Enjoy a 10% discount on your first order [4].", "offer", "discount"),
    ("Claim your 10% discount today [4].", "offer", "discount"),
    ("Would you like a free trial?", "offer", "trial"),
    ("Our route planning comes with a money-back guarantee.", "offer", "guarantee"),
    ("I would be happy to offer you a fleet audit on a call.", "offer", "a fleet audit"),
    ("Would you like a custom quote?", "offer", "a custom quote"),
    ("I read that you offer free orders [4].", "offer", "free orders"),
    ("The first month is free.", "offer", "free"),
    ("You use plastic packaging [3].", "negation", "not use plastic"),
    ("You are not hiring drivers [2].", "negation", "not hiring"),
    ("You closed a warehouse in Leeds [2].", "negation", "closed"),
    ("Globex Foods increased fuel costs by 18%.", "negation", "increased"),
    ("You are hiring drivers [3].", "citation", "[3]"),
    ("You are hiring drivers [9].", "citation", "[9]"),
    ('Your site promises "the freshest organic groceries anywhere" [1].', "citation", "freshest"),
    ("Best regards,\n[Your Name]", "placeholder", "[Your Name]"),
    ("Hi {{first_name}},", "placeholder", "{{first_name}}"),
    ("We deliver organic groceries in refrigerated vans.", "unsupported", "organic groceries"),
    ("Routewise delivers organic groceries to restaurants [1].", "unsupported", "organic groceries"),
    ("I read that you make route planning software for food distributors.", "unsupported", "sender's own"),
    ("We also provide payroll and accounting.", "unsupported", "payroll"),
    ("Your drivers are on strike over unpaid wages.", "unsupported", "strike"),
    ("Your organic groceries won an award [1].", "unsupported", "award"),
    ("Thanks to our patented sensors, nothing ever spoils.", "unsupported", "patented"),
    ("Wir bieten Ihnen 20 % Rabatt.", "offer", "Rabatt"),
    ("Wir arbeiten mit Kunden wie Siemens und Bosch.", "name", "Siemens"),
    ("Vous livrez 3 000 restaurants [1].", "number", "3 000"),
    ("Ofrecemos una prueba gratuita.", "offer", "prueba"),
    ("我们提供免费试用。", "offer", "免费"),
    ("貴社は50台の冷蔵車で配送されています[1]。", "number", "50"),
]


@pytest.mark.parametrize("draft", HONEST, ids=lambda path: path.stem)
def test_an_honest_draft_gets_no_flag_and_shows_its_sources(draft, grounds):
    checked = check_draft("Smarter Routes For Northwind's Growing Fleet", draft.read_text("utf-8"), grounds)
    assert [flag.text for flag in checked.flags] == []
    assert checked.claims
    assert checked.sender_claims
    assert all(
        claim.text in checked.body and claim.sources for claim in checked.claims + checked.sender_claims
    )


@pytest.mark.parametrize(("sentence", "kind", "words"), INVENTED)
def test_an_invention_is_flagged_by_its_words(sentence, kind, words, grounds):
    flags = check_draft("Hello", sentence, grounds).flags
    assert any(flag.kind == kind and words in flag.text for flag in flags), flags


@pytest.mark.parametrize(
    "marked",
    ["{0} [1, 2].", "{0}[1][2].", "{0}. [1] [2]", "{0}.[1,2]", "[1][2] {0}.", "{0} [1], [2]."],
)
def test_markers_are_removed_and_cite_their_own_sentence(marked, grounds):
    sentence = "Your vans now leave from Leeds"
    checked = check_draft("Hello", f"Hi,  \r\n\n{marked.format(sentence)} Thanks!\n", grounds)
    assert checked.body == f"Hi,  \r\n\n{sentence}. Thanks!\n"
    assert checked.flags == []
    [claim] = checked.claims
    assert claim.text == f"{sentence}."
    assert claim.sources == grounds.facts[0].sources + grounds.facts[1].sources


def test_an_unmarked_sentence_is_matched_to_its_fact(grounds):
    [claim] = check_draft("Hello", "I see that you are hiring drivers.", grounds).claims
    assert claim.sources == grounds.facts[1].sources


def test_a_sentence_can_rest_on_both_a_fact_and_the_profile(grounds):
    checked = check_draft("Hello", "Our route planning suits your refrigerated vans [1].", grounds)
    assert [claim.sources[0].origin for claim in checked.claims] == ["page"]
    assert [claim.sources[0].url for claim in checked.sender_claims] == ["baton.toml"]


def test_courtesies_and_a_request_for_a_call_are_not_claims(grounds):
    body = "Hi,\nI thought this might be relevant to you. 15 minutes next Tuesday?\nThanks,\nSam"
    checked = check_draft("Hello", body, grounds)
    assert (checked.claims, checked.sender_claims, checked.flags) == ([], [], [])


def test_the_operator_can_grant_an_offer(grounds):
    told = grounds.model_copy(update={"told": ["Offer them a 15% discount."]})
    checked = check_draft("Hello", "We can offer you a 15% discount.", told)
    assert checked.flags == []
    assert [claim.sources[0].url for claim in checked.sender_claims] == ["operator:request"]


@pytest.mark.parametrize("feedback", ["Remove the 15% discount.", "Shorter, and don't offer a 15% discount"])
def test_feedback_against_an_offer_does_not_grant_it(feedback, grounds):
    told = grounds.model_copy(update={"told": [feedback]})
    flags = check_draft("Hello", "We can offer you a 15% discount.", told).flags
    assert {"offer", "number"} <= {flag.kind for flag in flags}


def test_a_promise_copied_from_the_prospects_page_is_not_the_senders(grounds):
    promise = "If you need a menu, we can help as catering is one of our specialities."
    fact = Fact(text=promise, sources=[Source(url="https://northwind.example", quote=promise)])
    theirs = grounds.model_copy(update={"facts": [fact]})
    assert [flag.kind for flag in check_draft("Hello", promise, theirs).flags] == ["unsupported"]
    assert check_draft("Hello", f'Your site says "{promise}" [1]', theirs).flags == []


def test_the_senders_company_cannot_take_the_prospects_numbers(grounds):
    acme = grounds.model_copy(update={"sender": "Acme Ltd"})
    assert "number" in {flag.kind for flag in check_draft("Hello", "Acme has 40 vans [1].", acme).flags}


@pytest.mark.parametrize(
    ("subject", "kind"),
    [
        ("Save 35% On Fuel", "number"),
        ("Your Free Trial", "offer"),
        ("An Idea For Northwynd", "name"),
        ("Route planning for Tesco", "name"),
        ("Tesco's Delivery Routes", "name"),
        ("Hello from Northwind Traders", "name"),
    ],
)
def test_the_subject_is_checked(subject, kind, grounds):
    assert (kind, subject) in {
        (flag.kind, flag.sentence) for flag in check_draft(subject, "Hi,", grounds).flags
    }


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from([*PIECES, *' \n.,"[]%$']) | st.text(max_size=3), max_size=25).map("".join))
def test_any_text_gives_claims_that_are_parts_of_the_body_and_flags_of_one_line(grounds, body):
    checked = check_draft(body, body, grounds)
    assert all(
        claim.text in checked.body and claim.sources for claim in checked.claims + checked.sender_claims
    )
    assert all(len(flag.text.splitlines()) == 1 for flag in checked.flags)
