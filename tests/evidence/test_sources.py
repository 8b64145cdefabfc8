import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.errors import InvalidInput
from baton.evidence.sources import host_of, locate


@pytest.mark.parametrize(
    ("source", "url"),
    [
        ("northwind.example", "https://northwind.example/"),
        (" WWW.Northwind.example/About#team ", "https://www.northwind.example/About"),
        ("northwind.example:8443/a b", "https://northwind.example:8443/a%20b"),
        ("HTTP://northwind.example:80", "http://northwind.example/"),
        ("bücher.example", "https://xn--bcher-kva.example/"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.1:8000/northwind/", "http://127.0.0.1:8000/northwind/"),
        ("[::1]:8000", "http://[::1]:8000/"),
    ],
)
def test_a_source_has_one_canonical_url(source, url):
    assert locate(source, files=False) == locate(url, files=False) == url


@pytest.mark.parametrize(
    "source",
    [
        "",
        "northwind",
        "ftp://a.example",
        "mailto:a@a.example",
        "https://",
        "a.example:99999",
        "two words.example",
        "missing.html",
        "./missing/page",
        "file:///missing.html",
        "https://a.example/" + "a" * 2000,
    ],
)
def test_what_is_neither_a_site_nor_a_file_is_refused(source):
    with pytest.raises(InvalidInput):
        locate(source, files=True)


@pytest.mark.parametrize("source", ["https://ann:secret@a.example", "ftp://ann:secret@a.example"])
def test_a_password_in_a_url_is_refused_without_being_repeated(source):
    with pytest.raises(InvalidInput, match="password") as raised:
        locate(source, files=False)
    assert "secret" not in str(raised.value)


def test_a_file_is_a_source_only_where_files_are_allowed(tmp_path):
    file = tmp_path / "my page #1.html"
    file.touch()
    assert locate(str(file), files=True) == locate(file.as_uri(), files=True) == file.as_uri()
    for source in (str(file), file.as_uri()):
        with pytest.raises(InvalidInput):
            locate(source, files=False)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.sampled_from(["", "http://", "https://a.example/"]), st.text("ab1.:/?#%@[] \\é-\n\0", max_size=12))
def test_locating_twice_changes_nothing(start, rest):
    try:
        url = locate(start + rest, files=False)
    except InvalidInput:
        return
    assert locate(url, files=False) == url


@pytest.mark.parametrize(
    ("source", "host"),
    [
        ("https://WWW.A.example:8443/x", "a.example"),
        ("www.a.example/x", "a.example"),
        ("file:///a.html", ""),
        ("operator:pasted", ""),
    ],
)
def test_a_host_is_lower_case_and_without_www(source, host):
    assert host_of(source) == host
