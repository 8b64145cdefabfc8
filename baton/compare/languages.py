"""Which language a draft is in, told by its commonest words."""

import re

from baton.errors import InvalidInput

NAMES = {
    "english": "en",
    "german": "de",
    "french": "fr",
    "spanish": "es",
    "italian": "it",
    "portuguese": "pt",
    "dutch": "nl",
}
_COMMON_WORDS = {
    "en": "the and of to you your we our that with for is are would from have this about",
    "de": "der die das und sie ihr ihre ihnen wir ich mit für ist sind ein eine dass zu nicht von auf",
    "fr": "le les et vous votre vos nous je avec pour est une du des dans sur au aux qui",
    "es": "el los las y usted su sus con para es una del por en hola nuestro nuestra",
    "it": "il gli e di che per con è una della sono vostra vostro nostro nel alla",
    "pt": "o os e você sua seu com para é uma do da não em nosso nossa olá",
    "nl": "de het en een van u uw wij we ik met voor is zijn dat op naar",
}
_QUOTATION = re.compile(r'[“„«"][^“”„«»"\n]*[”“»"]')


def code(language: str) -> str:
    """The code of a language that is given by its English name, or by a tag such as de-CH."""
    name = language.strip().lower()
    if (found := NAMES.get(name, name.partition("-")[0])) not in _COMMON_WORDS:
        known = ", ".join(map(str.title, NAMES))
        raise InvalidInput(f"The language {language[:40]!r} cannot be graded, only {known}. Use contains.")
    return found


def of(text: str) -> str | None:
    """The code of the text's language, ignoring quotations, which may be in a page's own language."""
    words = re.findall(r"\w+", _QUOTATION.sub(" ", text).lower())
    counts = {code: sum(map(common.split().count, words)) for code, common in _COMMON_WORDS.items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None
