"""When two spellings mean the same, and which ones mean that nothing was recorded."""

import re
import unicodedata

MISSING = frozenset(
    [
        *("", "na", "n/a", "n.a", "nan", "-nan", "nat", "<na>", "null", "(null)", "<null>"),
        *("[null]", "\\n", "?", ".", "..", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
        *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    ]
)
"""Folded spellings. `None` is not one: in a clinical table it often means "not tested"."""

YES = ("yes", "true", "ja", "oui", "sí", "si", "sim", "wahr", "vrai", "y", "j", "t", "1")
NO = ("no", "false", "nein", "nee", "nej", "non", "não", "falsch", "faux", "n", "f", "0")
UNKNOWN = frozenset({"unknown", "unk", "missing", "not known", "not recorded", "not available"})

_NOT_RECORDED = re.compile(
    r"(-?\d+ ?[-:=,.)] ?)?[\[(<]?(unknown|unk|n/k|missing|pending|refused|declined|withdr[ae]wn?|"
    r"no (data|answer|information)|(don'?t|do not) know|lost|ltfu|unbekannt|inconnue?|"
    r"desconocid[oa]|sconosciut[oa]|ignorad[oa]|onbekend|keine angabe|k\.a|nsp|ne sait pas|"
    r"неизвестно|不[详明]|not[ _](known|recorded|available|applicable|evaluated|reported|assessed|"
    r"done|stated|specified|documented|tested|measured))"
    r"( ?/.*| (or .*|to .*|consent|available|data|status))?[\])>]?"
)
_EVENTS = {*YES, "dead", "died", "death", "deceased", "expired", "event", "positive", "pos", "+"}
_NON_EVENTS = {*NO, "alive", "survived", "living", "censored", "negative", "neg", "-", "control"}
_INVISIBLE = dict.fromkeys(map(ord, "\0\x1a\u200b\ufeff"))


def tidy(text: str) -> str:
    """The text as it is shown: without padding or invisible marks, and with accents composed."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def fold(text: str) -> str:
    """What the text is compared by: no letter case, character width or closing full stop."""
    text = tidy(text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def says_not_recorded(word: str) -> bool:
    return bool(_NOT_RECORDED.fullmatch(word))


def is_event(label: str, other: str) -> bool:
    """Whether `label` is the event by convention: 1 beside 0, 2 beside 1, "dead" beside "alive"."""
    label, other = _plain(label), _plain(other)
    return (
        (label, other) == ("2", "1") or other in _NON_EVENTS or (label in _EVENTS and other != "2")
    )


def spells_event(label: str) -> bool:
    """Whether `label` names an event by itself, as "1" and "dead" do."""
    return _plain(label) in _EVENTS


def _plain(label: str) -> str:
    """Without the code that registries put first, as in "1:DECEASED"."""
    code, colon, word = fold(label).partition(":")
    return (word.strip() if word.strip() in _EVENTS | _NON_EVENTS else code) if colon else code
