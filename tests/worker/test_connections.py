"""Receiving, against a scripted broker that sends its responses in small pieces."""

import asyncio
from types import SimpleNamespace

import pytest
from aiokafka import errors
from aiokafka.conn import create_conn
from aiokafka.protocol.admin import ApiVersionResponse_v0
from aiokafka.protocol.fetch import FetchRequest, FetchResponse_v11

from stream_reduct.worker.consumer.connections import adapt_connections

TOPIC, RECORDS = "t" * 249, bytes(range(256)) * 2
FETCHED = FetchResponse_v11(0, 0, 0, [(TOPIC, [(0, 0, 9, 9, 0, None, -1, RECORDS)])])


def framed(correlation_id, response):
    body = correlation_id.to_bytes(4) + response.encode()
    return len(body).to_bytes(4) + body


def fetch(*frames):
    """Sends one request for each frame. The broker closes the connection after the last."""

    async def broker(reader, writer):
        for frame in framed(1, ApiVersionResponse_v0(0, [(1, 0, 11)])), *frames:
            await reader.readexactly(int.from_bytes(await reader.readexactly(4)))
            for start in range(0, len(frame), 3):
                writer.write(frame[start : start + 3])
                await asyncio.sleep(0)
        writer.close()

    async def run():
        async with await asyncio.start_server(broker, "127.0.0.1", 0) as server:
            address = server.sockets[0].getsockname()
            client = SimpleNamespace(_get_conn=lambda _: create_conn(*address))
            adapt_connections(client)
            connection = await client._get_conn(0)
            try:
                return [await connection.send(FetchRequest(0, 1, 1, 1, [], "")) for _ in frames]
            finally:
                connection.close()

    return asyncio.run(run())


def test_responses_arrive_whole_and_their_records_are_not_copied():
    first, second = fetch(framed(2, FETCHED), framed(3, FETCHED))
    assert first.topics == second.topics == FETCHED.topics
    assert isinstance(first.topics[0][1][0][-1], memoryview)


@pytest.mark.parametrize(
    "frame",
    [framed(7, FETCHED), framed(2, FETCHED)[:-5], b"\0\0\0\6\0\0\0\2ab", b"\xff" * 4, bytes(4)],
    ids=["another request's", "cut off", "too short", "of negative size", "empty"],
)
def test_a_faulty_response_fails_its_request(frame):
    with pytest.raises(errors.KafkaError):
        fetch(frame)
