"""The verdicts of all stops that `replay --state` has seen. The engine's own state holds only the latest."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from stream_al.engine.storage.state_file import replacing
from stream_al.errors import StreamALError
from stream_al.messages import Verdict, from_json, to_json
from stream_al.report.history.corrections import is_stop

FILE_NAME = "stops.jsonl"


class PastStops:
    """Each stop's last verdict."""

    def __init__(self) -> None:
        self._verdicts: dict[tuple[str, str], Verdict] = {}

    @property
    def verdicts(self) -> list[Verdict]:
        return list(self._verdicts.values())

    def add(self, verdicts: Iterable[Verdict]) -> None:
        self._verdicts |= {(verdict.stream, verdict.id): verdict for verdict in verdicts if is_stop(verdict)}

    def read(self, folder: Path) -> None:
        """Earlier releases wrote no such file."""
        if (path := folder / FILE_NAME).exists():
            with path.open("rb") as lines:
                try:
                    self.add(from_json(Verdict, line) for line in lines)
                except ValueError:
                    raise StreamALError(f"{path} is damaged: delete it to go on without its stops") from None

    def write(self, folder: Path) -> None:
        if self._verdicts or (folder / FILE_NAME).exists():
            with replacing(folder / FILE_NAME) as file:
                file.writelines(to_json(verdict) + b"\n" for verdict in self._verdicts.values())

    def imported(self, source: str, stream: str, held: Iterable[Verdict]) -> list[Verdict]:
        """Those of `source` and those that its engine holds, as `stream`'s. Its operators are not asked."""
        self.add(replace(verdict, stream=source) for verdict in held)
        return [
            replace(
                verdict, stream=stream, request="expired" if verdict.request == "open" else verdict.request
            )
            for verdict in self._verdicts.values()
            if verdict.stream == source
        ]
