"""How names of classes, machines, categories and people are read and compared, whoever sends them."""

import re
import unicodedata
from functools import lru_cache
from itertools import filterfalse
from typing import Any

SEPARATOR = " / "  # Between the place and the reason of a cause.

# Characters that nobody sees: PLCs pad text with NUL, and copied text brings zero-width spaces with it.
_INVISIBLE = dict.fromkeys(
    ord(char)
    for char in filterfalse(str.isprintable, map(chr, range(0x10000)))
    if unicodedata.category(char) in ("Cc", "Cf") and not char.isspace()
)
# Persian, Indic scripts and emoji need these two to be drawn rightly.
_NEEDLESS = dict.fromkeys(_INVISIBLE.keys() - {ord("\u200c"), ord("\u200d")})
# East Asian keyboards write letters and digits in full width, and katakana in half width too.
_USUAL_WIDTH = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFFE0)}


def as_text(value: Any) -> str | None:
    """A JSON scalar as text, where 1.0 is "1". None for anything else."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float) and value - value == 0:
        return repr(value).removesuffix(".0")
    return None


def composed(text: str) -> str:
    """Unicode can write "ü" as one character or as two. We keep the first form."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def spelling(name: str) -> str:
    """A name as it is stored and shown."""
    return composed(name if name.isprintable() else name.translate(_NEEDLESS)).strip()


def fold(name: str) -> str:
    """The form in which names are compared: case, width, spacing and invisible characters do not count."""
    if name.isascii() and name.isalnum():  # Most names are, and this is quicker.
        return name.lower()
    return name_in_id(name if name.isascii() else name.translate(_USUAL_WIDTH))


def name_in_id(name: str) -> str:
    """As `fold`, but the width stays, because the ids of stored stops have it."""
    visible = name if name.isprintable() else name.translate(_INVISIBLE)
    return " ".join(composed(visible).split()).casefold()


def same_name(one: str | None, other: str | None) -> bool:
    """None is no name, and equals none."""
    return one is not None and other is not None and (one == other or fold(one) == fold(other))


def read_name(value: Any) -> Any:
    """Prepares a name for pydantic, which then refuses one that is blank or no text at all."""
    if (text := as_text(value)) is None:
        return value
    return spelling(text) if fold(text) else ""


def read_id(value: Any) -> Any:
    """Like `read_name`, for ids and streams. These are compared exactly, so their text is not changed."""
    return value if (text := as_text(value)) is None else text


@lru_cache(maxsize=4096)
def split_cause(label: str) -> tuple[str, str | None]:
    """A stop's label is a place, or `place / reason`. A reason may itself hold the separator."""
    place, _, reason = " ".join(label.split()).partition(SEPARATOR)
    return place, reason or None


@lru_cache(maxsize=4096)
def place_in(cause: str) -> str:
    """Folded."""
    return fold(split_cause(cause)[0])


def as_place(name: str) -> str:
    """The separator would cut a place in two, so "Ein- / Auslauf" is written "Ein-/Auslauf"."""
    return re.sub(r"\s+/\s+", "/", name)


def join_cause(place: str, reason: str | None) -> str:
    return f"{place}{SEPARATOR}{reason}" if reason else place
