"""Stateless randomness: a case gets the same number in any batch and after any restart."""

from hashlib import blake2b


class HashedRandom:
    """Uniform numbers that depend on the seed, the stream, their purpose and the case's id alone."""

    def __init__(self, seed: int, stream: str, purpose: str) -> None:
        self._salted = blake2b(f"{seed}:{purpose}:{len(stream)}:{stream}".encode(), digest_size=6)

    def uniform(self, case_id: str) -> float:
        """A number strictly between 0 and 1."""
        digest = self._salted.copy()
        digest.update(case_id.encode())
        return (int.from_bytes(digest.digest()) + 0.5) * 2.0**-48
