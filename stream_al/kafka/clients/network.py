"""A client's event loop, and the one time limit on all that waits for it."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from kafka.future import Future
from kafka.net.compat import KafkaNetClient
from kafka.net.selector import NetworkSelector

from stream_al.kafka.clients.connections import Connections
from stream_al.kafka.clients.errors import KafkaError, NoAnswerError

CALL_SECONDS = 20  # Longer than a cluster takes to replace a dead broker.
THROTTLED_SECONDS = 60  # A call may take this much longer while a quota holds it back.
CLOSE_SECONDS = 2
SLICE_SECONDS = 0.25


class _Loop(NetworkSelector):  # type: ignore[misc]
    def __init__(self, network: "Network", **options: Any) -> None:
        super().__init__(**options | {"slow_task_threshold_secs": 0})
        self._network = network

    def run(self, work: Any, *arguments: Any) -> Any:
        """Library fault: every blocking call of a consumer or an admin comes here, and waits for ever."""
        if self._io_thread is None:  # A producer that connects. `Connections` limits that.
            return super().run(work, *arguments)
        return self._network.call(work, *arguments)

    def run_forever(self) -> None:
        try:
            super().run_forever()
        finally:
            self._network.release()


class Network(KafkaNetClient):  # type: ignore[misc]
    """What the library builds each of its clients on."""

    def __init__(self, **options: Any) -> None:
        self.loop = _Loop(self, **options)
        self.connections = Connections(self.loop, **options)
        self.while_throttled: Callable[[], None] = lambda: None
        super().__init__(self.loop, self.connections)

    def wait(self, happens: Callable[[float], bool], seconds: float = CALL_SECONDS) -> None:
        """The time limit. `happens` waits for the seconds that it is given, and says whether it is done.

        We count slices, not the clock, so that a pause of our own process is not blamed on the brokers.
        """
        waited = throttled = 0.0
        while not happens(SLICE_SECONDS):
            if self.connections.throttled_since(time.monotonic()) and throttled < THROTTLED_SECONDS:
                throttled += SLICE_SECONDS
                self.while_throttled()
            elif (waited := waited + SLICE_SECONDS) >= seconds:
                cause = f" ({self.connections.failure})" if self.connections.failure else ""
                raise NoAnswerError(f"the brokers did not answer within {seconds:g} s{cause}")

    def call(self, work: Any, *arguments: Any, seconds: float = CALL_SECONDS) -> Any:
        """Run a function or a coroutine on the loop's thread, and return its result."""
        future, done = self.loop.call_soon_with_future(work, *arguments), threading.Event()
        future.add_both(lambda _: done.set())
        self.wait(done.wait, seconds)
        if future.failed():
            raise future.exception
        return future.value

    def close(self) -> None:
        """Library fault: it closes sockets from the caller's thread, while the loop still uses them."""
        if (thread := self.loop._io_thread) is None:
            self.release()
            return
        with suppress(RuntimeError):  # The loop has ended already.
            self.loop.call_soon_threadsafe(lambda: setattr(self.loop, "_stop", True))
        thread.join(CLOSE_SECONDS)  # A slow name lookup can hold it up. It then ends by itself.

    def release(self) -> None:
        self.connections.close()
        self.loop._io_thread = None
        self.loop.close()

    # The producer's thread calls the rest.

    def is_ready(self, node_id: Any) -> bool:
        """Library fault: a throttled connection counts as a broken one. `Connections.send` waits instead."""
        return bool(self.connected(node_id))

    def await_ready(self, node_id: Any, timeout_ms: float) -> bool:
        """Library fault: if this raises, the transaction's request is lost, and its commit never ends."""
        try:
            return bool(super().await_ready(node_id, timeout_ms))
        except KafkaError:
            self.poll(100, Future())  # It would try again at once, and use a whole core.
            return False


class Client:
    """One of the library's clients, on our network."""

    def __init__(self, kind: Any, options: Mapping[str, Any]) -> None:
        self.closed = False
        networks: list[Network] = []

        def make_network(**config: Any) -> Network:
            networks.append(Network(**config))
            return networks[0]

        try:
            self._client = kind(kafka_client=make_network, **options)
        except BaseException:
            # Library fault: a client that cannot connect keeps its thread and files.
            for network in networks:
                network.close()
            raise
        self._network = networks[0]

    def close(self) -> None:
        """Never waits for long, and frees the thread and the sockets whatever the brokers do."""
        if not self.closed:
            self.closed = True
            self._close()

    def _close(self) -> None:
        self._network.close()
