"""Sparkplug B, read into documents for the mapper. Births give the names, aliases and types."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from faultlore_edge.feeds.payloads import MAX_TAGS

# The part of Eclipse Tahu's sparkplug_b.proto that is read here. A * marks a repeated field.
MESSAGES = {
    "Payload": {1: "uint64 timestamp", 2: "*Metric metrics"},
    "Metric": {
        1: "string name",
        2: "uint64 alias",
        3: "uint64 timestamp",
        4: "uint32 datatype",
        5: "bool is_historical",
        7: "bool is_null",
        9: "Properties properties",
        10: "uint32 int_value",
        11: "uint64 long_value",
        12: "float float_value",
        13: "double double_value",
        14: "bool boolean_value",
        15: "string string_value",
        16: "bytes bytes_value",
        18: "Template template_value",
    },
    "Properties": {1: "*string keys", 2: "*Property values"},
    "Property": {3: "uint32 int_value"},
    "Template": {2: "*Metric metrics", 5: "bool is_definition"},
}
SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
ARRAYS = dict(enumerate(["i1", "<i2", "<i4", "<i8", "u1", "<u2", "<u4", "<u8", "<f4", "<f8"], 22))
BOOLEAN = 11
MAX_REMEMBERED = 200_000
"""Metrics and devices, over all nodes."""


def payload_class() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto")
    for title, members in MESSAGES.items():
        message = schema.message_type.add(name=title)
        for number, declaration in members.items():
            kind, name = declaration.lstrip("*").split()
            label = kinds.LABEL_REPEATED if declaration[0] == "*" else kinds.LABEL_OPTIONAL
            member = message.field.add(name=name, number=number, label=label)
            if kind in MESSAGES:
                member.type, member.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                member.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if title == "Metric" and name.endswith("_value"):
                member.oneof_index = 0
        if title == "Metric":
            message.oneof_decl.add(name="value")
    pool = DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = payload_class()


@dataclass
class Device:
    """A node counts as one of its own devices."""

    topic: str
    names: dict[int, str] = field(default_factory=dict)
    """By alias."""
    types: dict[str, int] = field(default_factory=dict)
    session: int | None = None
    """The bdSeq of a node's birth, which its death repeats."""


@dataclass
class Reading:
    documents: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """Each with the topic of the device that it describes."""
    is_death: bool = False
    needs_birth: bool = False


class Sparkplug:
    def __init__(self) -> None:
        self._nodes: dict[tuple[str, str], dict[str, Device]] = {}
        self._remembered = 0
        self._asked: dict[str, int] = {}

    def read(self, topic: str, content: bytes) -> Reading:
        levels, reading = topic.split("/"), Reading()
        if len(levels) not in (4, 5) or levels[2][1:] not in ("BIRTH", "DATA", "DEATH"):
            return reading
        _, group, kind, node, *rest = levels
        try:
            payload = Payload.FromString(content)
        except DecodeError:
            raise ValueError("not a Sparkplug B payload") from None
        if len(payload.metrics) > MAX_TAGS:
            raise ValueError(f"more than {MAX_TAGS:,} tags in one message")
        devices, name = self._nodes.get((group, node), {}), "".join(rest)
        if kind.endswith("DEATH"):
            return self._death(devices, name, payload)
        birth = kind.endswith("BIRTH")
        if birth or name not in devices:
            if name in devices:
                self._remembered -= len(devices[name].types)
            else:
                self._remember()
            devices[name] = Device(topic, session=session_of(payload) if birth else None)
            self._nodes[group, node] = devices
        items = list(self._items(devices[name], payload.metrics, "", birth, reading))
        reading.documents.append(
            (topic, {"timestamp": payload.timestamp or None, "metrics": items})
        )
        return reading

    def rebirth_request(self, topic: str, now: int, seconds: float) -> tuple[str, bytes] | None:
        """The command that makes the topic's node send its births, unless it was asked lately."""
        namespace, group, _, node, *_ = topic.split("/")
        address = f"{namespace}/{group}/NCMD/{node}"
        if address in self._asked and abs(now - self._asked[address]) < seconds * 1e9:
            return None
        self._asked[address] = now
        metric = {"name": "Node Control/Rebirth", "datatype": BOOLEAN, "boolean_value": True}
        return address, Payload(timestamp=now // 10**6, metrics=[metric]).SerializeToString()

    def _remember(self) -> None:
        if self._remembered >= MAX_REMEMBERED:
            raise ValueError(f"more than {MAX_REMEMBERED:,} Sparkplug metrics; narrow the topic")
        self._remembered += 1

    def _death(self, devices: dict[str, Device], name: str, payload: Any) -> Reading:
        dead = [device for key, device in devices.items() if key == name or not name]
        sessions = {devices[""].session if "" in devices else None, session_of(payload)}
        # The broker may send an old session's will after the next session's birth.
        if not name and len(sessions - {None}) > 1:
            dead = []
        documents = [
            (device.topic, {"metrics": [{"name": n, "quality": "stale"} for n in device.types]})
            for device in dead
        ]
        return Reading(documents, is_death=True)

    def _items(
        self, device: Device, metrics: Any, prefix: str, birth: bool, reading: Reading
    ) -> Iterator[dict[str, Any]]:
        for metric in metrics:
            aliased = metric.HasField("alias")
            name = (
                prefix + metric.name if metric.name else aliased and device.names.get(metric.alias)
            )
            if not isinstance(name, str) or not name:
                reading.needs_birth = True
                continue
            if name not in device.types:
                self._remember()
                if aliased:
                    device.names[metric.alias] = name
            datatype = device.types[name] = metric.datatype or device.types.get(name, 0)
            kind = metric.WhichOneof("value")
            if metric.is_historical or name.startswith(
                ("bdSeq", "Node Control/", "Device Control/")
            ):
                continue
            if kind == "template_value":
                if not (template := metric.template_value).is_definition:
                    yield from self._items(device, template.metrics, f"{name}/", birth, reading)
            elif not datatype and kind in ("int_value", "long_value", "bytes_value"):
                reading.needs_birth = True
            else:
                # A birth lists the present values, though each is stamped with its last change.
                time = None if birth else metric.timestamp or None
                yield {"name": name, "timestamp": time, **value_and_quality(metric, kind, datatype)}


def session_of(payload: Any) -> int | None:
    return next((m.long_value or m.int_value for m in payload.metrics if m.name == "bdSeq"), None)


def value_and_quality(metric: Any, kind: str | None, datatype: int) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if metric.HasField("properties"):
        named = dict(zip(metric.properties.keys, metric.properties.values, strict=False))
        found = {"quality": named["Quality"].int_value} if "Quality" in named else {}
    if kind is None or metric.is_null:
        return found
    value = getattr(metric, kind)
    if isinstance(value, bytes):
        if datatype not in ARRAYS:
            return found
        with np.errstate(invalid="ignore"):
            value = np.frombuffer(value, ARRAYS[datatype]).astype(np.float64)
    elif isinstance(value, int) and (bits := SIGNED_BITS.get(datatype)):
        value = (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)
    return found | {"value": value}
