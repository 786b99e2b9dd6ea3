"""Opens the fixture of the last format, and saves it in this one: python -m tests.release.write_format"""

import gzip
import tempfile
from pathlib import Path

from stream_al.config import StreamSettings
from stream_al.engine.storage.records import FORMAT, decode, encode
from stream_al.engine.storage.state_file import merged, read_state, write_state
from stream_al.engines import Streams
from tests.release.test_formats import FIXTURES, SETTINGS

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state.jsonl")
        path.write_bytes(gzip.decompress((FIXTURES / f"{FORMAT - 1}.jsonl.gz").read_bytes()))
        state, streams = read_state(path), Streams(lambda stream: StreamSettings(**SETTINGS[stream]))
        for stream, records in state.items():
            if stream in SETTINGS:
                streams.restore(stream, records)
                state[stream] = merged(records, streams.save(stream))
            else:
                state[stream] = {name: encode(decode(name, record)) for name, record in records.items()}
        write_state(path, state)
        with (FIXTURES / f"{FORMAT}.jsonl.gz").open("xb") as file:
            file.write(gzip.compress(path.read_bytes(), mtime=0))
