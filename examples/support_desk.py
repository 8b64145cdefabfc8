"""A support desk: answers that cite the help pages, and refunds that two people must approve.

Each run is one chat message from the holder of BATON_TOKEN. A refund takes a language model.

python examples/support_desk.py "Write an answer to ana@customer.example: do you ship to Ireland?"
python examples/support_desk.py "Order A-1042 arrived broken. Refund it, and tell ana@customer.example."
BATON_TOKEN=… python examples/support_desk.py "/approve 7k2m@1"     # as each of two reviewers
"""

import sys
from pathlib import Path

from baton import BlockingDesk, Kind, NotSent, Settings, Specialist, Turn

PAID = {"A-1042": 59.0, "A-1043": 640.0}
SHOP = {
    "name": "Spokes Support",
    "address": "help@spokes.example",
    "company": "Spokes",
    "offer": "We sell bikes and parts.",
    "postal_address": "3 Quay Street, Bristol",
}


def look_up_order(order: str) -> str:
    """What the customer paid for an order."""
    return f"Order {order} was paid in full: £{PAID[order]:.2f}." if order in PAID else "No such order."


def issue_refund(order: str, pounds: float, reason: str) -> str:
    """Pay money back to the card that paid for an order."""
    if not 0 < pounds <= PAID.get(order, 0):
        raise NotSent(f"£{pounds:.2f} was not paid for {order}.", retry=False)
    # Your payment provider's call goes here.
    return f"Refunded £{pounds:.2f} for order {order} ({reason})."


ANSWER = Kind(
    description="an answer to a customer's question or complaint",
    guidance="Greet them, answer first, then say what happens next. Be warm and brief.",
    max_words=150,
    evidence=[str(Path(__file__).parent / "help")],
    footer="Spokes Support",
    transport="mail",
)
BILLING = Specialist(
    description="Looking up orders and refunding them",
    prompt="Look the order up, then refund what is due. If the customer is to be told, wait until the "
    "refund has run, and then hand on to the writer for an answer.",
    tools=[look_up_order, issue_refund],
    needs_approval={"issue_refund": {"approvals": 2}},
    routes=["writer"],
)


def show(turn: Turn) -> None:
    for draft in turn.drafts:
        print(f"--- {draft.ref} {draft.subject}\n{draft.body}")
        for source in (source for claim in draft.claims for source in claim.sources):
            print(f"  source: {source.url}")
        for flag in draft.flags:
            print(f"  flag: {flag.text}")
    print(turn.reply)


def main(message: str) -> None:
    settings = Settings(senders={"default": SHOP}, kinds={"answer": ANSWER}, specialists={"billing": BILLING})
    with BlockingDesk(settings) as desk:
        user = desk.identify()
        show(turn := desk.chat(user, message, desk.latest_conversation(user)))
        # After a colleague's decision, the agent goes on in the conversation that made the call.
        for draft in turn.drafts:
            if draft.conversation != turn.conversation and (after := desk.turn_after(user, draft.ref)):
                show(after)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]) or "/inbox")
