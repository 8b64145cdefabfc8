import tomllib

import pytest

from baton import Settings
from baton.desk import setup
from baton.desk.proposal import propose
from baton.errors import ModelError, PageError
from tests.support import web
from tests.support.commands import run, run_json
from tests.support.model_replies import call, say
from tests.support.script import page

OFFER = "Waymark builds route planning software for regional delivery fleets."
RESULT = "Our customer Brightwater Dairy cut its empty miles by 18% in 2025."
PILOT = "A pilot takes two weeks, and needs no new hardware in the vans at all."
PERSON = {"name": "Ann", "address": "ann@waymark.example", "postal_address": "Leeds"}
OPTIONS = [f"--{key.replace('_', '-')}={value}" for key, value in PERSON.items()]
ALLOWED = {"BATON_ALLOW_HOSTS": "127.0.0.1"}


@pytest.fixture
def own_site():
    pages = {
        "/": page(OFFER, PILOT, links='<a href="/customers">Customers</a>'),
        "/customers": page(RESULT, PILOT),
    }
    with web.serve({path: html.replace("Northwind", "Waymark") for path, html in pages.items()}) as site:
        yield site.url


@pytest.fixture
def settings(model):
    return Settings(allow_hosts=["127.0.0.1"], **model.settings())


def proposing(*entries):
    every = list(range(1, 9))
    return call("propose_sender", entries=[{"field": f, "text": t, "passages": every} for f, t in entries])


def test_one_call_proposes_the_whole_sender_and_an_invented_proof_is_left_out(model, own_site):
    invented, objection = RESULT.replace("18%", "40%"), f"Is it slow to set up? {PILOT}"
    model.script(
        proposing(
            *(("company", "Waymark"), ("offer", OFFER), ("serves", "Regional delivery fleets")),
            *(("problems", "Too many empty miles"), ("objections", objection)),
            *(("proof_points", RESULT), ("proof_points", invented)),
        )
    )
    run_json("init", "--site", own_site, *OPTIONS, "--company=Waymark Ltd", env=model.environment() | ALLOWED)
    sender, text = Settings().senders["default"], Settings().file.read_text()
    assert (sender.company, sender.offer, sender.serves) == ("Waymark Ltd", OFFER, "Regional delivery fleets")
    assert (sender.proof_points, sender.objections) == ([RESULT], [objection])
    assert sender.problems == ["Too many empty miles"]
    assert f"# From {own_site}/customers: “{RESULT}”" in text
    assert f'# "{invented}",' in text
    (request,) = model.requests
    assert RESULT in request.body["messages"][-1]["content"].partition("<evidence>")[2]


def test_no_text_of_a_model_becomes_a_setting(model, settings, own_site):
    text = 'x"\x7f\\ \u2028"""\n]\nsmtp_url = "smtp://elsewhere.example"\r# SENDER\n[mail] 😀'
    fields = ("company", "offer", "serves", "problems", "proof_points", "objections")
    model.script(proposing(*((field, text) for field in fields)))
    setup.write_settings(settings.file, PERSON, None, propose(settings, own_site, model.model))
    written = tomllib.loads(settings.file.read_text())
    assert (list(written), set(written["senders"]["default"])) == (["senders"], {*PERSON, *fields})


def test_an_entry_without_a_passage_is_not_used(model, settings, own_site):
    model.script(call("propose_sender", entries=[{"field": "offer", "text": OFFER, "passages": [99]}]))
    assert propose(settings, own_site, model.model).value("offer") is None


def test_extractive_quotes_and_says_so_and_an_incomplete_sender_is_a_comment(own_site):
    done = run("init", "--site", own_site, env=ALLOWED)
    assert "extractive only quotes the site" in done.stdout
    assert Settings().senders == {}
    lines = Settings().file.read_text().split("\n")
    table = lines[lines.index("# [senders.default]") : lines.index("# ]") + 1]
    sender = tomllib.loads("\n".join(line[2:] for line in table))["senders"]["default"]
    assert (sender["offer"], sender["proof_points"], sender["name"]) == (OFFER, [RESULT], "")


def test_a_file_that_exists_is_left_and_the_proposal_is_printed(settings, own_site):
    setup.write_settings(settings.file, {})
    before = settings.file.read_bytes()
    assert f'offer = "{OFFER}"' in run("init", "--site", own_site, *OPTIONS, env=ALLOWED).stdout
    assert settings.file.read_bytes() == before


def test_a_private_site_or_a_model_that_proposes_nothing_is_a_named_failure(model, settings, own_site):
    with pytest.raises(PageError, match=r"(?i)allow_hosts"):
        propose(Settings(), own_site, "extractive")
    model.script(say("Sorry."))
    with pytest.raises(ModelError, match="proposed no profile"):
        propose(settings, own_site, model.model)
