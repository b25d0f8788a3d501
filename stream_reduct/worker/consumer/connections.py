"""Two changes to aiokafka's connections: a limit on connecting, and receiving without copies."""

import asyncio
import weakref
from typing import Any

import numpy as np
from aiokafka.protocol.fetch import FetchRequest

_CONNECT_SECONDS = 3
_SIZE_BYTES = 4
_LONGEST_NAME = 249  # Of a topic.


def adapt_connections(client: Any) -> None:
    """aiokafka opens one connection at a time, and allows each a whole request timeout.

    Attempts on a broker that hangs would queue up, and keep all the others out of reach.
    """
    connect = client._get_conn

    async def connect_in_time(node: int, **options: Any) -> Any:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                connection = await connect(node, **options)
        except TimeoutError:
            client.force_metadata_update()
            return None  # As after any failed attempt.
        if connection and connection.connected():
            transport = connection._writer.transport
            if transport.get_protocol() is connection._protocol:  # It is new, and so is silent.
                transport.set_protocol(_Receiver(connection))
        return connection

    client._get_conn = connect_in_time


class _Receiver(asyncio.BufferedProtocol):
    """Receives each response into a buffer of its size. aiokafka would copy it four times."""

    def __init__(self, connection: Any) -> None:
        self._connection, self._stream = weakref.ref(connection), connection._protocol
        self._size = memoryview(bytearray(_SIZE_BYTES))
        self._target, self._filled = self._size, 0

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._target[self._filled :]

    def buffer_updated(self, nbytes: int) -> None:
        self._filled += nbytes
        if self._filled < len(self._target):
            return
        received, self._target, self._filled = self._target, self._size, 0
        if received is self._size:
            self._target = np.empty(int.from_bytes(received, signed=True), np.uint8).data
        elif connection := self._connection():
            _deliver(connection, received)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stream.connection_lost(exc)


def _deliver(connection: Any, response: memoryview) -> None:
    expected_id, request, answer = connection._requests[0]
    if request.API_KEY == FetchRequest.API_KEY and not answer.done():
        reader = _ViewReader(response)
        if request.parse_response_header(reader).correlation_id == expected_id:
            header = response[: reader.position]
            answer.set_result(request.RESPONSE_TYPE.decode(reader))
            response = header  # aiokafka reads no more than that of a request that is answered.
    connection._handle_frame(response)


class _ViewReader:
    """Reads as `BytesIO` does, but gives whatever is too long for a name as a view."""

    def __init__(self, data: memoryview) -> None:
        self._data, self.position = data, 0

    def read(self, size: int) -> bytes | memoryview:
        piece = self._data[self.position : self.position + size]
        self.position += size
        return piece if size > _LONGEST_NAME else bytes(piece)
