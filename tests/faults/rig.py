"""Real workers between a real Kafka and a Redis of their own, for a test to harm."""

import asyncio
import json
import multiprocessing
import os
import signal
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import msgspec
import psutil
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from redis import Redis

from scripts.servers import RedisServer, wait_until
from stream_reduct.config.file import load_config
from stream_reduct.errors import UnreachableError
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.reading import TopicReader
from stream_reduct.store.view import StoreView
from stream_reduct.worker.topic_metadata import input_topics
from tests.faults import stream, trapped
from tests.faults.proxy import Proxy

SESSION_MILLISECONDS = 2000

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.faults.preloaded"])


class Command:
    """`stream-reduct` in a process of its own."""

    def __init__(self, arguments, log, **options):
        self._log = log
        log.touch()
        self._process = _forks.Process(target=trapped.run, args=[arguments, log], kwargs=options)
        self._process.start()

    @property
    def status(self):
        """None while it runs."""
        return self._process.exitcode

    @property
    def frozen(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self._process.pid).status() == psutil.STATUS_STOPPED
        return False

    @property
    def threads(self):
        return psutil.Process(self._process.pid).num_threads()

    @property
    def output(self):
        return self._log.read_text()

    @property
    def partitions(self):
        """As a worker was last assigned them."""
        assignments = self.logged("assigned")
        return assignments[-1]["partitions"] if assignments else []

    def logged(self, message):
        return [entry for entry in self.records() if entry.get("message") == message]

    def records(self):
        """The lines of the output that are JSON objects."""
        lines = (line for line in self.output.splitlines() if line[:1] + line[-1:] == "{}")
        return list(map(json.loads, lines))

    def get(self, path):
        """The status and the text of a worker's answer."""
        wait_until(lambda: self.logged("started"), "the worker to start")
        address = self.logged("started")[0]["page"] + path
        try:
            with build_opener(ProxyHandler({})).open(address, timeout=60) as answer:
                return answer.status, answer.read().decode()
        except HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def wait_for_health(self, status, saying=""):
        def answers():
            code, text = self.get("/readyz")
            return code == status and saying in text

        wait_until(answers, f"a health check to give {status} {saying}")

    def count_objects(self):
        counts = self._log.with_suffix(".objects")
        counts.write_text("")
        self.send_signal(signal.SIGUSR1)
        wait_until(counts.read_text, "a count of the objects")
        return int(counts.read_text())

    def send_signal(self, number):
        if self.status is None:
            os.kill(self._process.pid, number)

    def wait(self):
        wait_until(lambda: self.status is not None, "the process to end")
        return self.status

    def end(self, number=signal.SIGTERM):
        self.send_signal(number)
        return self.wait()


class Rig(ExitStack):
    def __init__(self, kafka, folder):
        super().__init__()
        # The developer's own overrides would send the faults to their servers.
        for setting in "BROKERS", "REDIS_URL", "REDIS_PASSWORD", "WEB_HOST", "WEB_TOKEN":
            os.environ.pop(f"STREAM_REDUCT_{setting}", None)
        self.kafka, self.folder, self.name = kafka, folder, f"rig-{uuid.uuid4().hex[:8]}"
        self.redis_server = self.enter_context(RedisServer("--enable-debug-command", "local"))
        self.redis = self.enter_context(Redis.from_url(self.redis_server.url))
        self.proxy = Proxy(self.redis_server.port)
        self.callback(self.proxy.close)
        self.commands, self.workers = [], []
        self.callback(self._end_commands)
        self.open_producer()

    def open_producer(self):
        settings = self.client_settings(enable_idempotence=True, message_timeout_ms=0)
        self.producer = Producer(settings)

    @cached_property
    def admin(self):
        admin = AdminClient(self.client_settings())
        admin.list_topics(timeout=60)  # As a client's first request, deleting records may time out.
        return admin

    def client_settings(self, **settings):
        settings |= {
            "bootstrap_servers": self.kafka.brokers,
            "reconnect_backoff_max_ms": 500,
            "socket_timeout_ms": 2000,  # So that the load leaves a frozen broker soon.
            "topic_metadata_refresh_interval_ms": 500,
        }
        return {name.replace("_", "."): value for name, value in settings.items()} | {
            "log_level": 0
        }

    def configure(self, tables, partitions=stream.PARTITIONS, aiokafka=(), **worker):
        """For the commands that start from now on."""
        self.path = self.folder / f"config-{len(self.commands)}.toml"
        content = {
            "name": self.name,
            "tables": tables,
            "kafka": {
                "brokers": self.kafka.brokers,
                "partitions": partitions,
                "changes_topic": f"{self.name}-changes",
                "notices_topic": f"{self.name}-notices",
                "dead_letter_topic": f"{self.name}-dead",
                **({"aiokafka": aiokafka} if aiokafka else {}),
            },
            "redis": {"url": self.proxy.url},
            "worker": {
                "session_timeout_ms": SESSION_MILLISECONDS,
                "max_message_bytes": stream.MAX_MESSAGE_BYTES,
                **worker,
            },
        }
        self.path.write_bytes(msgspec.toml.encode(content))
        self.config = load_config(self.path)
        topics = {topic for table in self.config.tables.items() for topic in input_topics(*table)}
        Cluster(self.config.kafka).ensure_topics(topics)

    def run(self, *arguments, **options):
        log = self.folder / f"{arguments[0]}-{len(self.commands)}.log"
        self.commands.append(Command([*arguments, "--config", str(self.path)], log, **options))
        return self.commands[-1]

    def start_worker(self, **options):
        self.workers.append(self.run("worker", "--port", "0", **options))
        return self.workers[-1]

    def set_trap(self, step, signal_name):
        (self.folder / f"{step}.{signal_name}").touch()

    @contextmanager
    def holding(self, step):
        """Gives a function that waits until a thread is held up at the step."""
        held = self.folder / f"{step}.HELD"
        self.set_trap(step, "HOLD")
        yield lambda: wait_until(held.exists, f"the step {step}")
        held.unlink()

    def send(self, messages):
        """Each is a topic, a partition, a key, a value and perhaps a timestamp."""
        for topic, partition, key, value, *time in messages:
            while True:
                try:
                    self.producer.produce(topic, value, key, partition, timestamp=sum(time))
                    break
                except BufferError:
                    self.producer.poll(0.05)
        self.producer.poll(0)

    def flush(self):
        assert self.producer.flush(120) == 0

    def statuses(self):
        """Each configured table's; none while Redis is away."""
        with suppress(UnreachableError):
            found = asyncio.run(StoreView(self.redis, self.config).statuses())
            return {status.name: status for status in found}
        return {}

    def seen(self, table):
        status = self.statuses().get(table)
        return sum(summary.seen for summary in status.summaries) if status else 0

    def wait_for_rows(self, table, count):
        """Gives the table's first summary."""
        wait_until(lambda: self.seen(table) >= count, f"{count} rows in {table}")
        return self.statuses()[table].summaries[0]

    def wait_for_problem(self, table, words):
        def reported():
            status = self.statuses().get(table)
            return status and any(words in problem for problem in status.problems)

        wait_until(reported, f"{table} to report {words!r}")

    def events(self):
        """All that a reader of committed messages finds, repeats included."""
        return self._read(self.config.kafka.changes_topic)

    def notices(self):
        return self._read(self.config.kafka.notices_topic)

    def _read(self, topic):
        with TopicReader(self.config.kafka, topic) as reader:
            return [json.loads(message.value()) for message in reader.backlog()]

    def _end_commands(self):
        for command in self.commands:
            command.end(signal.SIGKILL)
