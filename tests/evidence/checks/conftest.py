import pytest

from baton.evidence.checks import Grounds
from baton.records import Fact, Source

QUOTES = [
    "Northwind Traders delivers organic groceries to 1,200 restaurants across Yorkshire "
    "with 40 refrigerated vans.",
    "In March 2024 we opened a second warehouse in Leeds, and we are hiring 12 drivers.",
    "Founded in 1998 by Maria Anders, the company is still family-owned. We do not use plastic packaging.",
    "New customers get a 10% discount and free shipping. Order at shop.northwind.example/welcome.",
    "Revenue grew 30% last year to £4.5 million. Customers include Bettys and Harvey Nichols.",
]


@pytest.fixture
def grounds():
    return Grounds(
        facts=[
            Fact(
                text="They have 99 ships.",
                sources=[Source(url="https://northwind.example/about", quote=quote)],
            )
            for quote in QUOTES
        ],
        profile=[
            "Routewise makes route planning software for food distributors. Plans start at $200 per month.",
            "Globex Foods cut fuel costs by 18% in six months.",
            "Setup takes two weeks and needs no new hardware.",
        ],
        told=["Look at northwind.example and draft a note to hello@northwind.example"],
        names=[
            "Sam Lee",
            "Routewise",
            "sam@routewise.example",
            "hello@northwind.example",
            "Northwind Traders",
        ],
    )
