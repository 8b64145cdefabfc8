import csv

from tests.support.commands import run, run_json
from tests.support.leads import lead_list
from tests.support.script import TO


def test_a_list_goes_from_a_dry_run_to_drafts_and_a_safe_export(site, tmp_path):
    rows = (TO, site.url, "=cmd|' /C calc'!A0"), (TO, site.url), ("invented.lead@gmail.com", "", "Zoë")
    (file := tmp_path / "leads.csv").write_bytes(lead_list(*rows).data)

    plan = run_json("batch", file, "--dry-run")
    assert plan["rows"][1:] == [
        {"skip": "duplicate"},
        {"email": "invented.lead@gmail.com", "name": "Zoë", "company": None, "website": None},
    ]
    assert (plan["no_website"], site.requests) == ([3], [])

    done = run_json("batch", file, "--export", tmp_path / "out.csv")
    assert [row.get("outcome") for row in done["rows"]] == ["drafted", None, "skipped"]
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        exported = list(csv.DictReader(stream))
    assert (exported[0]["name"], exported[0]["ref"]) == (f"'{rows[0][2]}", done["rows"][0]["ref"])

    assert run_json("reject", "--batch", done["id"])["done"] == [done["rows"][0]["ref"]]
    assert "rejected" in run("batches", done["id"]).stdout


def test_wrong_uses_are_explained(tmp_path):
    file = tmp_path / "leads.csv"
    for arguments, words in (
        (("approve", "--batch", "7k2mxq"), "a person read this very message"),
        (("withdraw",), "either a ref"),
        (("batch", file), "No such file"),
        (("batch", file, "--export", file), "the lead list itself"),
        (("batch", file, "--column", "email"), "FIELD=HEADER"),
    ):
        assert words in run_json(*arguments, code=2)["error"]["message"]


def test_a_skip_is_explained_in_the_terminal_the_json_and_the_export(tmp_path):
    text = "Email,Status\na@acme.example,Désabonné\n"
    (file := tmp_path / "leads.csv").write_bytes(text.encode("mac-roman"))
    command, detail = ("batch", file, "--encoding", "mac-roman"), 'Status says "Désabonné"'

    assert f"They have opted out: {detail}." in " ".join(run(*command, "--dry-run").stdout.split())
    done = run_json(*command, "--export", tmp_path / "out.csv")
    assert done["rows"] == [{"skip": "opted out", "detail": detail}]
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert [row["detail"] for row in csv.DictReader(stream)] == [detail]


def test_a_large_export_in_another_encoding_is_suppressed(tmp_path):
    rows = "".join(f"p{number}@müller.example,yes,{'x' * 60_000}\n" for number in range(20))
    text = f"Contact,Email Opt Out,Log\nann@acme.example,no,\n{rows}"
    (file := tmp_path / "list.csv").write_bytes(text.encode("cp850"))

    done = run_json("suppress", "--file", file, "--encoding", "cp850")
    assert (done["added"], done["unmarked"]) == (20, [2])
    assert {item["entry"].partition("@")[2] for item in run_json("suppress")} == {"müller.example"}
