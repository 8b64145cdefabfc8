"""The manual's commands run, and what it names exists."""

import re
import shlex
from contextlib import ExitStack
from email import message_from_bytes, policy
from pathlib import Path

import pytest
import typer.main

from baton.fronts.cli import whole_app
from tests.support import commands, web

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def lines_of(block):
    return block.replace("\\\n", " ").splitlines()


@pytest.fixture
def background():
    with ExitStack() as stack:
        yield stack


def test_the_first_hour_goes_as_its_page_says(monkeypatch, tmp_path, background):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("BATON_HOME")
    environment, ours, runs = {"BATON_ALLOW_HOSTS": ""}, {}, []

    def as_in_this_run(text):
        for theirs, here in ours.items():
            text = text.replace(theirs, here)
        return text

    def type_in(line):
        match shlex.split(as_in_this_run(line)):
            case ["python", "-m", "http.server", port, "--bind", host, "--directory", folder, *_]:
                # On a free port, as the page's may be taken.
                ours[f"http://{host}:{port}"] = background.enter_context(web.serve(ROOT / folder)).url
            case ["export", assignment]:
                name, value = assignment.split("=")
                environment[name] = value.replace("~", str(tmp_path))
            case ["baton", *arguments]:
                done = commands.run(*arguments, env=environment)
                runs.append((arguments[0], done.returncode, " ".join((done.stdout + done.stderr).split())))
                if first := re.search(r"(\w+)@1 is waiting", done.stdout):
                    ours.setdefault("7k2m", first[1])
            case _:
                pytest.fail(f"This test cannot run: {line}")

    for language, block in FENCED.findall((ROOT / "docs" / "first-hour.md").read_text("utf-8")):
        for line in lines_of(block):
            if language == "sh":
                type_in(line)
            else:
                assert as_in_this_run(line) in runs[-1][2]

    assert [(name, code) for name, code, _ in runs if code] == [("approve", 3)]
    assert ["! number" in printed for name, _, printed in runs if name == "edit"] == [True, False]
    assert re.search(r"→ Note .* ← Reply .* What does it cost\? .* Answer \S+ is not sent", runs[-1][2])
    drafts = commands.run_json("inbox", "--status", "all", env=environment)
    statuses = {draft["kind"]: draft["status"] for draft in drafts}
    assert statuses == {"email": "approved", "follow_up": "withdrawn", "reply": "pending"}
    assert "£40" in drafts[0]["body"]

    type_in("baton approve 7k2m@4")
    (sent,) = (Path(environment["BATON_HOME"]) / "outbox").iterdir()
    mail = message_from_bytes(sent.read_bytes(), policy=policy.default)
    assert (mail["To"], mail["Subject"]) == ("ada@northwind.example", "Routes at Northwind Freight")


def commands_in(text):
    """What follows `baton` in each command of a shell block, and in code within a sentence."""
    shell = [line for kind, block in FENCED.findall(text) if kind in ("", "sh") for line in lines_of(block)]
    for code in shell + re.findall(r"`([^`]+)`", FENCED.sub("", text)):
        unquoted = re.sub(r""""[^"]*"|'[^']*'| #.*""", " TEXT ", code)
        for rest in re.findall(r"(?:^|\s)(?<!from )baton\s+((?:[^|&;]|\|(?! ))+)", unquoted):
            yield re.findall(r"[^\s\[\]|]+", rest)


def unknown_words(command, words):
    for word in words:
        flags = {"--help"} | {flag for each in command.params for flag in each.opts + each.secondary_opts}
        if re.match(r"--?[a-z]", word):
            if word.split("=")[0] not in flags:
                yield word
        elif word.islower() and (below := getattr(command, "commands", None)):
            if word not in below:
                yield word
            command = below.get(word, command)


def test_every_command_and_flag_in_the_manual_exists():
    baton = typer.main.get_command(whole_app())
    assert list(unknown_words(baton, ["users", "ad", "add", "--role", "--rol"])) == ["ad", "--rol"]
    named = [(page.name, words) for page in PAGES for words in commands_in(page.read_text("utf-8"))]
    assert len(named) > 50
    assert [(page, words) for page, words in named if any(unknown_words(baton, words))] == []


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_in_the_manual_leads_to_a_file_and_its_heading():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))]
    assert len(links) > 50
    assert [(page.name, link) for page, link in links if not resolves(page, link)] == []
