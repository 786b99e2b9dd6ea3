"""One client's connections: finding the cluster, waiting out a quota, and giving up a frozen broker."""

import logging
import random
import time
from contextlib import suppress
from typing import Any

from kafka.errors import KafkaConnectionError, KafkaTimeoutError, NodeNotReadyError
from kafka.future import Future
from kafka.net.manager import KafkaConnectionManager

from stream_al.kafka.clients.errors import KafkaError, NoAnswerError
from stream_al.kafka.clients.sockets import open_transport

log = logging.getLogger(__name__)

CONNECT_SECONDS = 8
FIRST_TRY_SECONDS = 2  # One name can stand for several brokers, so another try may reach a better one.
LATE_SECONDS = 1
WARN_SECONDS = 600


class Connections(KafkaConnectionManager):  # type: ignore[misc]
    _warned = -float("inf")  # Of a quota, by any client.

    def __init__(self, loop: Any, **options: Any) -> None:
        super().__init__(loop, **options)
        # Library fault: this option is not passed on, so a deleted topic would return with default settings.
        self.cluster.config["allow_auto_create_topics"] = False
        self.failure = ""  # Why the latest attempt to connect failed. The library would only log it.
        self._throttled_until = 0.0

    def throttled_since(self, start: float) -> bool:
        return start < self._throttled_until

    def send(self, request: Any, node_id: Any = None, request_timeout_ms: float | None = None) -> Any:
        """Library fault: a request for a throttled connection fails, as if the broker were down."""
        node_id = self.least_loaded_node() if node_id is None else node_id
        if self._is_paused(node_id):
            return self.call_soon(self._send_later, request, node_id, request_timeout_ms)
        return super().send(request, node_id, request_timeout_ms).add_callback(self._note_throttle)

    def least_loaded_node(self) -> Any:
        """Library fault: while all connections are throttled there is none ("No node_id provided")."""
        node_id = super().least_loaded_node()
        paused = (broker.node_id for broker in self.cluster.brokers() if self._is_paused(broker.node_id))
        return next(paused, None) if node_id is None else node_id

    def close(self) -> None:
        self.closed = True
        # Library fault: without an error, a connection stays open until a frozen broker has read its bytes.
        for connection in list(self._conns.values()):
            connection.close(KafkaConnectionError("closed"))
        self.cluster.close()

    async def _do_bootstrap(self, _deadline: float | None) -> bool:
        """Library fault: it spends all its time on one random server. We ask them all, and take the first."""
        answered, servers = Future(), self.cluster.bootstrap_brokers()
        for server in servers:
            self.call_soon(self._ask_for_cluster, server.node_id, answered)
        try:
            await self.wait_for(answered, CONNECT_SECONDS * 1000)
        except KafkaTimeoutError:
            names = ",".join(self.config["bootstrap_servers"])
            raise NoAnswerError(f"cannot connect to {names}: {self.failure or 'no answer'}") from None
        for server in servers:
            if connection := self._conns.get(server.node_id):
                connection.close()
        self.failure = ""
        self.cluster.start_refresh_loop()
        self.call_soon(self._watch)
        return True

    async def _ask_for_cluster(self, server: str, answered: Any) -> None:
        seconds = FIRST_TRY_SECONDS
        while not (answered.is_done or self.closed):
            try:
                await self.get_connection(server, seconds * 1000, refresh_metadata_on_err=False)
                response = await self.send(self.cluster.metadata_request(), server)
                if response.brokers and not answered.is_done:
                    self.cluster.update_metadata(response)
                    answered.success(None)
            except NodeNotReadyError:
                pass
            except KafkaError:
                seconds = CONNECT_SECONDS
            await self._net.sleep(0.1)

    async def _connect(self, node: Any, connection: Any, **options: Any) -> None:
        await super()._connect(node, connection, **options)
        if connection.connected:
            self.failure = ""
        elif connection.init_future.failed() and not self.closed:
            self.failure = _cause(connection.init_future.exception)

    async def _build_transport(self, node: Any, timeout_at: float) -> Any:
        return await open_transport(self._net, node.host, node.port, self.config, timeout_at)

    async def _watch(self) -> None:
        """Library fault: it waits for a frozen broker until a request times out, for a join five minutes.

        While an answer is late, we ask another broker who is in the cluster. So a slow broker is left alone.
        """
        connecting: set[Any] = set()
        while not self.closed:
            await self._net.sleep(LATE_SECONDS)
            due, connections = time.monotonic() - LATE_SECONDS, list(self._conns.values())
            late = [c for c in connections if c in connecting and c.initializing]
            late += [c for c in connections if c.in_flight_requests and c.in_flight_requests[0][2] < due]
            connecting = {connection for connection in connections if connection.initializing}
            others = self._broker_ids() - {_broker_id(connection) for connection in late}
            if late and others:
                self.call_soon(self._close_dropped, late, random.choice(sorted(others)))

    async def _close_dropped(self, late: list[Any], other_broker: int) -> None:
        with suppress(KafkaError):
            self.cluster.update_metadata(await self.send(self.cluster.metadata_request(), other_broker))
        for connection in late:
            if _broker_id(connection) not in self._broker_ids():
                connection.close(KafkaConnectionError("the cluster has dropped this broker"))

    def _broker_ids(self) -> set[int]:
        return {broker.node_id for broker in self.cluster.brokers()}

    def _is_paused(self, node_id: Any) -> bool:
        connection = self._conns.get(node_id)
        return bool(connection and connection.connected and connection.paused)

    async def _send_later(self, request: Any, node_id: Any, request_timeout_ms: float | None) -> Any:
        while self._is_paused(node_id):
            await self._net.sleep(max(self._conns[node_id]._throttle_time - time.monotonic(), 0.005))
        return await self.send(request, node_id, request_timeout_ms)

    def _note_throttle(self, response: Any) -> None:
        if milliseconds := getattr(response, "throttle_time_ms", 0):
            now = time.monotonic()
            self._throttled_until = max(self._throttled_until, now + milliseconds / 1000)
            if now > Connections._warned + WARN_SECONDS:
                Connections._warned = now
                log.warning("a quota of the brokers slows this client down")


def _broker_id(connection: Any) -> int | None:
    """A connection is named 3, "coordinator-3", or "bootstrap-0" while the broker's id is unknown."""
    name = str(connection.node_id).removeprefix("coordinator-")
    return int(name) if name.isdecimal() else None


def _cause(error: Exception) -> str:
    cause = str(error).removeprefix("KafkaConnectionError").removeprefix(": ") or "no answer"
    if cause.endswith("socket disconnected"):  # All that a broker says to a client with another protocol.
        return f"{cause}; check the security protocol, and any mechanism, name and password"
    return cause
