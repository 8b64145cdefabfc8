import pytest

from baton import InvalidInput, Settings

URL = "https://search.example/mcp"


@pytest.mark.parametrize(
    ("server", "problem"),
    [
        ({}, "either command or url"),
        ({"command": ["x"], "url": URL}, "either command or url"),
        ({"command": "python server.py"}, "command: Input should be a valid list"),
        ({"url": URL, "tools": ["search*"]}, "no wildcard"),
        ({"url": URL, "tools": []}, "at least 1 item"),
        ({"url": "search.example/mcp"}, "should look like https://"),
        ({"url": URL, "env": {"A": "b"}}, "go with command"),
        ({"command": ["x"], "token_env": "KEY"}, "goes with url"),
        ({"command": ["x"], "secret_env": ["BATON_TOKEN"]}, "Baton's own"),
        ({"url": URL, "token_env": "OPENAI_API_KEY"}, "Baton's own"),
        ({"url": "http://search.example/mcp", "token_env": "KEY"}, "never sent unencrypted"),
    ],
)
def test_a_wrong_server_is_refused_at_start(server, problem):
    with pytest.raises(InvalidInput, match=problem):
        Settings(mcp={"search": {"tools": ["search"]} | server})


def test_printed_settings_hold_no_secret():
    by_command = {"tools": ["a"], "command": ["x", "--key=hush"], "env": {"KEY": "hush"}}
    by_url = {"tools": ["a"], "url": f"{URL}?key=hush"}
    assert "hush" not in repr(Settings(mcp={"one": by_command, "two": by_url}))
