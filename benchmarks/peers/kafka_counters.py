"""Count a topic's messages, and print the count as it reaches each goal.

Usage: kafka_counters.py quix|bare BROKERS TOPIC GOAL...
"""

import sys

kind, brokers, topic = sys.argv[1:4]
goals = [int(goal) for goal in sys.argv[4:]]
# By default librdkafka rests for a second whenever its queue is full.
SETTINGS = {"fetch.queue.backoff.ms": 10, "isolation.level": "read_committed"}


def quix() -> None:
    """Decodes each message as JSON, and keeps no state in a store."""
    from quixstreams import Application

    count = 0

    def tally(_: dict[str, object]) -> None:
        nonlocal count
        count += 1
        if count in goals:
            print(count, flush=True)

    app = Application(
        brokers,
        consumer_group=topic,
        auto_offset_reset="earliest",
        consumer_extra_config=SETTINGS,
        loglevel="WARNING",
    )
    app.dataframe(app.topic(topic, value_deserializer="json")).update(tally)
    app.run()


def bare() -> None:
    """Decodes nothing."""
    from confluent_kafka import Consumer

    own = {"bootstrap.servers": brokers, "group.id": topic, "auto.offset.reset": "earliest"}
    consumer, count = Consumer(SETTINGS | own), 0
    consumer.subscribe([topic])
    for goal in goals:
        while count < goal:
            count += len([message.value() for message in consumer.consume(1000, 0.1)])
        print(count, flush=True)
    sys.stdin.read()


{"quix": quix, "bare": bare}[kind]()
