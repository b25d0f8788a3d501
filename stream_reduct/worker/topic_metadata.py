"""What Kafka says of the input topics."""

from collections.abc import Iterable
from time import monotonic

from msgspec import Struct

from stream_reduct.config.table import TableConfig
from stream_reduct.kafka.cluster import Cluster, Topic
from stream_reduct.store.state import Offsets


def input_topics(name: str, table: TableConfig) -> list[str]:
    """The topic of a table's rows, then that of its labels if it is another."""
    return list(dict.fromkeys(filter(None, (table.topic or name, table.label_topic))))


class TopicMetadata(Struct, frozen=True):
    """Some topics, with the first offset and the end of each of their partitions."""

    topics: dict[str, Topic]
    firsts: Offsets
    ends: Offsets
    time: float = 0.0
    """When it was taken, on the monotonic clock."""

    @classmethod
    def take(cls, cluster: Cluster, names: Iterable[str]) -> TopicMetadata:
        """Ask Kafka. A topic that does not exist is left out."""
        metadata = cls({}, {}, {}, monotonic())
        for topic in filter(None, map(cluster.find, names)):
            metadata.topics[topic.name] = topic
            for number, (first, end) in cluster.offsets(topic.name).items():
                metadata.firsts[topic.name, number], metadata.ends[topic.name, number] = first, end
        return metadata
