import pytest

from baton import InvalidInput, Settings
from tests.support.script import behave


@pytest.fixture
def folder():
    (folder := Settings().prompts_folder).mkdir(parents=True)
    return folder


def test_a_file_replaces_an_agents_prompt(folder, open_desk, model, site, control):
    (folder / "Writer.MD").write_bytes("\ufeffWrite like Zoë.\r\n".encode())
    (folder / "writer.md~").write_text("An editor's copy.")
    desk, model.fallback = open_desk(**model.settings()), behave
    assert desk.draft(desk.identify(), site.url, control=control).drafts
    assert "Write like Zoë." in model.requests[-2].text
    assert "Under 120 words" not in model.requests[-2].text


def test_research_is_not_used_again_under_another_prompt(folder, open_desk, model, site):
    def first_agent():
        desk = open_desk(**model.settings(), control="graph")
        return desk.draft(desk.identify(), site.url).path[0]

    model.fallback = behave
    before = [first_agent(), first_agent()]
    (folder / "researcher.md").write_text("Look for fleets.")
    assert [*before, first_agent()] == ["researcher", "writer", "researcher"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("writter.md", b"Be brief.", "no agent's prompt.*writer.md"),
        ("writer.md.txt", b"Be brief.", "no agent's prompt"),
        ("writer.md", b" \n", "is empty"),
        ("writer.md", "Be brief.".encode("utf-16"), "not UTF-8"),
        ("writer.md", b"a" * 20_001, "longer than 20,000"),
    ],
    ids=["misspelt", "notepad", "empty", "utf-16", "long"],
)
def test_a_file_that_would_not_be_used_is_refused(folder, name, content, cause):
    (folder / name).write_bytes(content)
    with pytest.raises(InvalidInput, match=cause):
        Settings()
