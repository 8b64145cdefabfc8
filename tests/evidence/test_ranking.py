import pytest

from baton.evidence.pages import page_from_text
from baton.evidence.ranking import select, tokens_in


def page(*texts):
    return page_from_text("\n\n".join(texts)).model_copy(update={"origin": "page"})


def chosen(pages, goal, budget):
    return [passage.text for _, passage in select(pages, goal, budget)]


def test_a_fact_beats_menus_slogans_and_small_print():
    fact = "We run 140 refrigerated trucks from depots in Hull and Leeds."
    noise = ["Home", "Dream bigger!", "Subscribe to our newsletter and read our privacy policy."]
    assert chosen([page(*noise, fact)], "", 20) == [fact]


@pytest.mark.parametrize(
    ("goal", "other", "wanted"),
    [
        (
            "route planning",
            "Our cooks make lunch for the staff each day.",
            "Our staff plan the routes by hand each day.",
        ),
        ("配送路线", "我们的食堂每天都为员工准备好午餐。", "我们的员工每天手工规划配送路线。"),
        ("配送ルート", "当社の食堂は毎日昼食を作ります。", "当社は毎日配送ルートを作ります。"),
    ],
)
def test_the_goal_decides_between_like_passages(goal, other, wanted):
    assert chosen([page(other, wanted)], goal, 25) == [wanted]
    assert chosen([page(other, wanted)], "", 25) == [other]


def test_a_repeat_on_another_page_is_left_out_but_a_different_figure_is_not():
    fact = "Northwind runs 140 refrigerated trucks from depots in Hull and Leeds."
    other_figure = fact.replace("140", "150")
    pages = [page(fact), page(fact, fact.replace("Hull and Leeds", "Leeds and Hull"), other_figure)]
    assert chosen(pages, "", 900) == [fact, other_figure]


def test_a_long_page_is_cut_to_the_budget_in_reading_order_and_leaves_room_for_others():
    long = page(*(f"Depot {number} holds chilled goods for grocers." for number in range(2000)))
    short = page("Ingrid Halvorsen founded the firm in 2009.")
    selection = select([long, short], "depot 1500", 200)
    numbers = [passage.number for source, passage in selection if source is long]
    assert sum(tokens_in(passage.text) for _, passage in selection) <= 200
    assert numbers == sorted(numbers)
    assert 1501 in numbers
    assert select([long, short], "", 200)[-1][0] is short
