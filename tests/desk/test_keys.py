def test_a_key_sent_again_gets_the_first_turn_whatever_the_text(desk, user):
    first = desk.chat(user, "/inbox", key="k")
    assert desk.chat(user, "/help", first.conversation, key="k") == first
