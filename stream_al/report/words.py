"""Words, numbers and dates in the reader's language."""

import tomllib
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from importlib.resources import files
from typing import Literal, get_args

Language = Literal["en", "de"]
CATALOGUE: dict[str, list[str]] = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))
UNKNOWN = "–"


class Words:
    def __init__(self, language: Language = "en") -> None:
        self.language, self._column = language, get_args(Language).index(language)
        self._separators = str.maketrans(",.", self("format.separators"))

    def __call__(self, key: str, **facts: str | int) -> str:
        if facts.get("count") == 1 and f"{key}.one" in CATALOGUE:
            key += ".one"
        texts = {name: self.number(fact) if isinstance(fact, int) else fact for name, fact in facts.items()}
        return CATALOGUE[key][self._column].format_map(texts)

    def number(self, value: float, digits: int = 0) -> str:
        """Halves are rounded up, as a browser rounds them in the list of stops."""
        rounded = Decimal(str(value)).quantize(Decimal(10) ** -digits, ROUND_HALF_UP)
        return f"{rounded:,}".translate(self._separators)

    def minutes(self, value: float | None) -> str:
        return UNKNOWN if value is None else self.number(value, 1 if 0 < value < 100 else 0)

    def percent(self, share: float | None, digits: int = 0) -> str:
        return UNKNOWN if share is None else self("format.percent", number=self.number(100 * share, digits))

    def month(self, moment: datetime) -> str:
        return self("format.months").split()[moment.month - 1]

    def day(self, moment: datetime) -> str:
        return self("format.day", day=moment.day, month=self.month(moment))

    def date(self, moment: datetime) -> str:
        return f"{self.day(moment)} {moment.year}"

    def time(self, moment: datetime) -> str:
        return f"{self.date(moment)}, {moment:%H:%M}"
