"""Servers as production has them: with certificates, passwords, Sentinel and Cluster."""

import subprocess
from contextlib import ExitStack, contextmanager

from confluent_kafka.admin import AclBinding, AdminClient
from redis import Redis

from scripts.servers import KafkaServer, RedisServer, free_port, wait_until
from stream_reduct.config.connection import Tls
from stream_reduct.config.redis import RedisConfig

USER, PASSWORD = "ada", "s3cret-p@ss/w0rd"
LIMITED_USER = "bob"
"""May do nothing in Kafka but what `allow` grants."""


def certificate(folder, name):
    """One that signs itself, and serves 127.0.0.1 and its clients alike."""
    tls = Tls(*(str(folder / f"{name}.{kind}") for kind in ("crt", "crt", "key")))
    subprocess.run(
        [
            *["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", f"/CN={name}"],
            *["-addext", "subjectAltName=IP:127.0.0.1", "-out", tls.ca, "-keyout", tls.key],
        ],
        check=True,
        capture_output=True,
    )
    return tls


def secured_kafka(tls, folder):
    keystore = folder / "keystore.pem"
    keystore.write_text((folder / tls.key).read_text() + (folder / tls.certificate).read_text())
    settings = {
        "auto.create.topics.enable": "true",  # Kafka's default.
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": tls.ca,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": f"User:ANONYMOUS;User:{USER};User:CN=trusted",
    }
    modules = "org.apache.kafka.common.security"
    for listener in "sasl_ssl", "sasl_plaintext":
        settings[f"listener.name.{listener}.plain.sasl.jaas.config"] = (
            f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        )
        for bits in 256, 512:
            settings[f"listener.name.{listener}.scram-sha-{bits}.sasl.jaas.config"] = (
                f"{modules}.scram.ScramLoginModule required;"
            )
    logins = [(256, USER), (512, LIMITED_USER)]
    users = [f"SCRAM-SHA-{bits}=[name={user},password={PASSWORD}]" for bits, user in logins]
    return KafkaServer(settings, ["SSL", "SASL_SSL", "SASL_PLAINTEXT"], users)


def allow(broker, grants):
    """Each grant is a kind of resource, its name or `prefix*`, and operations."""
    bindings = [
        AclBinding(
            kind,
            name.removesuffix("*"),
            "PREFIXED" if name.endswith("*") else "LITERAL",
            f"User:{LIMITED_USER}",
            "*",
            operation,
            "ALLOW",
        )
        for kind, name, *operations in grants
        for operation in operations
    ]
    client = AdminClient({"bootstrap.servers": broker.brokers})
    for answer in client.create_acls(bindings).values():
        answer.result()


def admin(server):
    return Redis.from_url(server.url, password=PASSWORD, decode_responses=True)


def with_password(*arguments):
    return RedisServer("--requirepass", PASSWORD, "--masterauth", PASSWORD, *arguments)


@contextmanager
def redis_with_tls(tls):
    port = free_port()
    files = ["--tls-ca-cert-file", tls.ca, "--tls-cert-file", tls.certificate]
    with with_password("--port", "0", "--tls-port", str(port), *files, "--tls-key-file", tls.key):
        yield RedisConfig(f"rediss://127.0.0.1:{port}/2", tls=tls)


@contextmanager
def redis_cluster():
    with ExitStack() as stack:
        buses = [str(free_port()) for _ in range(3)]
        servers = [
            stack.enter_context(with_password("--cluster-enabled", "yes", "--cluster-port", bus))
            for bus in buses
        ]
        nodes = list(map(admin, servers))
        for node, slots in zip(nodes, [(0, 5000), (5001, 10_000), (10_001, 16_383)], strict=True):
            node.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.execute_command("CLUSTER", "MEET", "127.0.0.1", servers[0].port, buses[0])
        wait_until(
            lambda: all(node.cluster("INFO")["cluster_state"] == "ok" for node in nodes),
            "the cluster to form",
        )
        yield RedisConfig(servers[0].url, cluster=True)


@contextmanager
def redis_with_sentinel():
    """Yields the config, the master and its replica."""
    with (
        with_password("--repl-diskless-sync-delay", "0") as master,
        with_password("--replicaof", "127.0.0.1", str(master.port)) as replica,
    ):
        wait_until(lambda: admin(replica).info()["master_link_status"] == "up", "replication")
        sentinel = RedisServer("--sentinel")
        with sentinel.config.open("a") as config:
            print(
                f"requirepass {PASSWORD}",
                f"sentinel monitor reducts 127.0.0.1 {master.port} 1",
                f"sentinel auth-pass reducts {PASSWORD}",
                "sentinel down-after-milliseconds reducts 2000",
                sep="\n",
                file=config,
            )
        with sentinel:
            wait_until(lambda: "+slave" in sentinel.log.read_text(), "Sentinel to find the replica")
            sentinels = (f"127.0.0.1:{sentinel.port}",)
            yield RedisConfig("redis://reducts/0", sentinels=sentinels), master, replica
