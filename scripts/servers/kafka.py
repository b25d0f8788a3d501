"""Apache Kafka as one local process, broker and KRaft controller together."""

import base64
import subprocess
import uuid
from collections.abc import Mapping, Sequence

from scripts.servers.install import kafka_jars, program
from scripts.servers.process import HOST, Command, Server, free_port

SINGLE_NODE = {
    "node.id": 1,
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.cleaner.backoff.ms": 500,
    "log.initial.task.delay.ms": 500,
    # After a kill, the controller refuses the new broker until the old one's session has ended.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
}
_QUICK_JVM = ["-Xms512m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
_SHORT_PAUSES = ["-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"]  # As Kafka's own start script has it.


class KafkaServer(Server):
    """`brokers` is its plaintext address; `addresses` has one for each further protocol.

    `settings` are broker properties, and `users` the arguments of `--add-scram`.
    """

    def __init__(
        self,
        settings: Mapping[str, object] = {},
        protocols: Sequence[str] = (),
        users: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self.brokers = f"{HOST}:{self.port}"
        self.addresses = {name: f"{HOST}:{free_port()}" for name in ("CONTROLLER", *protocols)}
        listeners = {"PLAINTEXT": self.brokers, **self.addresses}
        properties = {
            **SINGLE_NODE,
            "log.dirs": self.folder / "data",
            "listeners": ",".join(f"{name}://{address}" for name, address in listeners.items()),
            "listener.security.protocol.map": ",".join(
                f"{name}:{'PLAINTEXT' if name == 'CONTROLLER' else name}" for name in listeners
            ),
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            **settings,
        }
        self._properties = self.folder / "server.properties"
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in properties.items()))
        self._java = [program("java"), *_QUICK_JVM, *_SHORT_PAUSES, "-cp", f"{kafka_jars()}/*"]
        self._format_storage(users)

    def _format_storage(self, users: Sequence[str]) -> None:
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = [f"--cluster-id={cluster}", f"--config={self._properties}"]
        options += [f"--add-scram={user}" for user in users]
        command = [*self._java, "kafka.tools.StorageTool", "format", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"Kafka, which needs Java 17 or later, failed:\n{done.stderr}")

    def command(self) -> Command:
        return [*self._java, "kafka.Kafka", self._properties]

    def is_ready(self, output: str) -> bool:
        return "Kafka Server started" in output
