import threading

from baton.runtime import priority
from tests.support.model_server import call
from tests.support.script import behave


def test_a_batch_gives_way_while_a_chat_runs_and_then_goes_on(desk, user, model, site, tmp_path, monkeypatch):
    monkeypatch.setattr(priority, "STEP_GAP_SECONDS", 3600)
    monkeypatch.setattr(priority, "EXPECT_SECONDS", 0)
    asked, held, give_way = threading.Event(), threading.Event(), priority.Priority.give_way

    async def noting(self, pause):
        async def briefly(seconds):
            held.set()
            await pause(0.01)

        await give_way(self, briefly)

    def answer(request):
        if asked.is_set():
            return behave(request)
        asked.set()
        held.wait(60)
        return call("reply", text="Which site?")

    monkeypatch.setattr(priority.Priority, "give_way", noting)
    model.fallback = answer
    (leads := tmp_path / "leads.csv").write_text(f"Email,Website\nana@northwind.example,{site.url}\n")
    chat = desk.chat(user, "Hello", wait=False)
    assert asked.wait(60)
    batch = desk.batch(user, leads)

    assert held.is_set()
    assert desk.wait(user, chat.id).reply == "Which site?"
    assert batch.counts.drafted == 1
