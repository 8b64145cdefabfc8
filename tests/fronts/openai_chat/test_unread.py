from tests.support.server import served


def test_the_reply_says_when_a_message_before_the_last_was_never_read():
    with served(worker=False) as server:

        def reply(*texts):
            body = {"model": "baton", "messages": [{"role": "user", "content": text} for text in texts]}
            response = server.client("admin").post(
                "/v1/chat/completions", json=body, headers={"X-Baton-Chat-Id": "c"}
            )
            return response.json()["choices"][0]["message"]["content"]

        assert "Only your last" in reply("/facts", "/help")
        assert "Only your last" not in reply("/help", "/inbox")
