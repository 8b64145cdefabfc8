"""Slack's limits on messages and forms, and the markup that must never be in Baton's."""

import re

OWN_LINK = re.compile(r"<https?://[^\s<>|]+/review/\w+@\d+\|[\w @]+>")
MARKUP = re.compile(r"[<>]|&(?!amp;|lt;|gt;)")


class Refusal(Exception):
    pass


def require(condition, error):
    if not condition:
        raise Refusal(error)


def check_message(arguments):
    blocks = arguments["blocks"]
    require(0 < len(arguments["text"]) <= 4_000, "msg_too_long")
    require(not MARKUP.search(arguments["text"]) and arguments.get("parse") == "none", "markup")
    require(0 < len(blocks) <= 50, "invalid_blocks")
    require(sum(map(_block_length, blocks)) <= 12_000, "msg_blocks_too_long")


def check_form(view):
    require(view["type"] == "modal" and len(view["private_metadata"]) <= 3_000, "invalid_arguments")
    _length(view["title"], 24)
    _length(view["submit"], 24)
    require(len(view["blocks"]) <= 100, "invalid_arguments")
    for block in view["blocks"]:
        if block["type"] != "input":
            _block_length(block)
            continue
        _length(block["label"], 2_000)
        element = block["element"]
        require(
            0 < len(element.get("initial_value", " ")) <= element["max_length"] <= 3_000, "invalid_arguments"
        )
    return view


def _block_length(block):
    match block["type"]:
        case "divider":
            return 0
        case "header":
            return _length(block["text"], 150)
        case "section":
            return _length(block["text"], 3_000)
        case "context":
            return sum(_length(element, 3_000) for element in block["elements"])
        case "actions":
            buttons = block["elements"]
            require(len({button["action_id"] for button in buttons}) == len(buttons), "invalid_blocks")
            require(all(0 < len(button["value"]) <= 2_000 for button in buttons), "invalid_blocks")
            return sum(_length(button["text"], 75) for button in buttons)
    raise Refusal("invalid_blocks")


def _length(text, limit):
    length = len(text["text"].encode("utf-16-le")) // 2
    require(0 < length <= limit, "invalid_blocks")
    if text["type"] == "mrkdwn":
        require(OWN_LINK.fullmatch(text["text"]), "markup")
    else:
        require(not MARKUP.search(text["text"]) and text.get("emoji") is False, "markup")
    return length
