import pytest

from baton.batches.leads import read_leads
from baton.names import to_greet


def listed(header, row):
    [lead] = read_leads(f"Email;{header}\nx@acme.example;{row}".encode(), "leads.csv")
    return to_greet(lead.name or "", lead.called, company=lead.company or "")


@pytest.mark.parametrize(
    ("name", "greeting", "full"),
    [
        ("Ann Lee", "Ann", "Ann Lee"),
        ("Zoë", "Zoë", "Zoë"),
        ("Mr. Smith", "Mr. Smith", "Mr. Smith"),
        ("MR SMITH", "Mr Smith", "Mr Smith"),
        ("Herrn Dr. Weiß", "Herr Dr. Weiß", "Herr Dr. Weiß"),
        ("Mr. van der Berg", "Mr. van der Berg", "Mr. van der Berg"),
        ("Sra. García López", "Sra. García López", "Sra. García López"),
        ("Mr. John Smith Jr.", "John", "John Smith"),
        ("Dr. med. Hans Müller", "Hans", "Hans Müller"),
        ("Sir Ian Holm", "Ian", "Ian Holm"),
        ("DUPONT Marie", "Marie", "Marie Dupont"),
        ("Mme DUPONT Marie", "Marie", "Marie Dupont"),
        ("LE GALL Jean-Luc", "Jean-Luc", "Jean-Luc Le Gall"),
        ("Marie DUPONT", "Marie", "Marie Dupont"),
        ("Smith, John, PhD", "John", "John Smith"),
        ("Ann Lee, CEO", "Ann", "Ann Lee"),
        ("Ann Lee (she/her) | Hiring 🚀", "Ann", "Ann Lee"),
        ("ian mcdonald", "Ian", "Ian McDonald"),
        ("DEV O'NEIL", "Dev", "Dev O'Neil"),
        ("JJ Abrams", "JJ", "JJ Abrams"),
        ("Mary Ann Lee", "Mary Ann", "Mary Ann Lee"),
        ("John F. Smith", "John", "John F. Smith"),
        ("Dean Sales", "Dean", "Dean Sales"),
        ("王伟", "王伟", "王伟"),
    ],
)
def test_a_person_is_greeted_by_the_right_part_of_a_whole_name(name, greeting, full):
    assert listed("Name", name) == (full, greeting)


@pytest.mark.parametrize(
    "name",
    [
        *("Sir", "Dear Sir or Madam", "Mr.", "Sales", "Sales Team", "Customer Service", "Northwind Team"),
        *("Unknown", "N.N.", "[not provided]", "To whom it may concern", "Acme GmbH", "J. Smith"),
        *("M. Dupont", "van der Berg", "John and Jane Smith", "Mr. and Mrs. Smith", "ann@acme.example"),
        *("{{first_name}}", "12345", "Capt. Smith", "=1+1", "", "Smith J.", "Smith Jr.", "Nguyễn Văn An"),
    ],
)
def test_what_is_no_name_to_greet_by_gives_none(name):
    assert listed("Name", name) == ("", "")


@pytest.mark.parametrize(
    ("first", "last", "greeting"),
    [
        ("Mary Ann", "Lee", "Mary Ann"),
        ("Xiao Ming", "", "Xiao Ming"),
        ("JOHN", "Smith", "John"),
        ("John A.", "Smith", "John"),
        ("Ann Lee", "Lee", "Ann"),
        ("Dr. Ann", "Lee", "Ann"),
        ("Ann", "[not provided]", "Ann"),
        ("Mr.", "Smith", "Mr. Smith"),
        ("Mr Smith", "", "Mr Smith"),
        ("Warehouse", "", ""),
        ("", "Smith", ""),
        ("", "García López", ""),
        ("J", "Smith", ""),
        ("Unknown", "Smith", ""),
    ],
)
def test_columns_for_first_and_last_name_are_believed(first, last, greeting):
    assert listed("First Name;Last Name", f"{first};{last}").greeting == greeting


def test_the_company_or_the_address_can_rule_a_name_out():
    assert to_greet("Blue Cask", company="BLUE CASK").greeting == ""
    assert to_greet("Smith", email="j.smith@acme.example").greeting == ""
    assert to_greet("Ann", email="ann.lee@acme.example").greeting == "Ann"
