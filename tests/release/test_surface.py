"""What a release offered is still offered. Additions pass."""

import json
from pathlib import Path

import pytest

from tests.release import surface

RELEASES = {
    path.parent.name: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*/surface.json")
}


def assert_kept(part, facts):
    assert any(pinned.get(part) for pinned in RELEASES.values())
    present = set(facts)
    lost = [
        f"{name}: {fact}"
        for name, pinned in RELEASES.items()
        for fact in pinned.get(part, ())
        if fact not in present
    ]
    assert not lost, "no longer offered:\n" + "\n".join(lost)


@pytest.mark.parametrize("part", surface.PARTS)
def test_nothing_is_lost(part):
    assert_kept(part, surface.PARTS[part]())


def test_nothing_is_lost_in_kafka(broker):
    assert_kept("service", surface.service(broker))
