"""Made-up events and notices, published as a worker would."""

import msgspec

from stream_reduct.core.rules.results import Condition, Group
from stream_reduct.kafka.announcements import NAME_HEADER, topics_by_type
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.sending import Sender
from stream_reduct.monitor.notices import Notice
from stream_reduct.table.events import Conflicts, ReductChanged

GROUPS = (Group((Condition("region", ("private-value",)),), 0.12, 0.71, 900, 250, "yes"),)


def event(table, version, *reduct, before=(), **fields):
    made = ReductChanged(
        schema=1,
        table=table,
        version=version,
        time="2027-01-02T10:00:00Z",
        method="granularity",
        reduct=reduct,
        seen=version,
        rows=version,
        conflicts=Conflicts(0, 0),
        significance=dict.fromkeys(reduct, 1),
        labels=2,
        added=tuple(name for name in reduct if name not in before),
        removed=tuple(name for name in before if name not in reduct),
    )
    return msgspec.structs.replace(made, **fields)


def notice(table, number, attribute="a", state="raised", severity="warning", **fields):
    made = Notice(
        schema=1,
        table=table,
        number=number,
        time="2027-01-02T10:00:00Z",
        kind="input-shifted",
        state=state,
        severity=severity,
        attributes=(attribute,),
        seen=number,
        began=0,
        message=f"{attribute} has moved",
    )
    return msgspec.structs.replace(made, **fields)


def publish(kafka, name, *announcements):
    Cluster(kafka).ensure_topics([])
    sender, topics = Sender(kafka, idempotent=False), topics_by_type(kafka)
    for each in announcements:
        value = msgspec.json.encode(each)
        sender.send(topics[type(each)], value, each.table.encode(), {NAME_HEADER: name})
    sender.flush()
