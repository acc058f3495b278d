"""Sparkplug B, from bytes that are encoded here by the specification's field numbers."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlore_edge.feeds.sparkplug import Sparkplug
from tests.intake.support import START, Live, Plant, noise, recording, statuses

INT16, INT32, DOUBLE, TEMPLATE, FLOAT_ARRAY = 2, 3, 10, 19, 30
RULE = {"topic": "spBv1.0/site/+/edge/{asset}", "preset": "sparkplug"}
NUMBERS = {"name": 1, "alias": 2, "time": 3, "datatype": 4, "historical": 5, "null": 7}
NUMBERS |= {"properties": 9, "int": 10, "long": 11, "double": 13, "bytes": 16, "template": 18}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def metric(quality=None, **fields):
    if quality is not None:
        fields["properties"] = field(1, "Quality") + field(2, field(1, INT32) + field(3, quality))
    return field(2, b"".join(field(NUMBERS[key], value) for key, value in fields.items()))


def payload(second, *metrics):
    return field(1, START // 10**6 + 1000 * second) + b"".join(metrics)


def send(live, kind, second, *metrics):
    topic = f"spBv1.0/site/{kind}/edge{'/pump' * (kind[0] == 'D')}"
    live.now = START + second * 10**9
    live.send(payload(second, *metrics), topic)


def session(number):
    return metric(name="bdSeq", datatype=8, long=number)


def born(live, second=0, number=1):
    send(live, "NBIRTH", second, session(number))
    send(
        live,
        "DBIRTH",
        second,
        metric(name="Flow", alias=0, datatype=DOUBLE, double=50.5, time=1000),
        metric(name="Speed", alias=1, datatype=INT32, int=49),
        metric(name="Temp", alias=2, datatype=INT16, int=51),
    )
    return live


@pytest.fixture
def live():
    return born(Live(rules=[RULE], now=START))


def test_aliases_signed_integers_and_values_that_do_not_change(live):
    send(live, "DDATA", 1, metric(alias=1, int=2**32 - 7), metric(alias=2, int=2**16 - 3))
    send(live, "DDATA", 60, metric(alias=0, double=52.0), metric(alias=1, int=9, historical=1))
    steps = live.wait(2)
    assert steps.values[[0, 1, 60]].tolist() == [[50.5, 49, 51], [50.5, -7, -3], [52, -7, -3]]
    assert not steps.status.any()


def test_qualities_and_nulls(live):
    send(live, "DDATA", 1, metric(0, alias=0, double=1.0), metric(500, alias=1, int=1))
    send(live, "DDATA", 2, metric(192, alias=0, double=50.0), metric(alias=2, null=1))
    steps = live.wait(2)[1:]
    assert [statuses(steps, i) for i in range(3)] == [["bad", "ok"], ["stale"] * 2, ["ok", "bad"]]


@pytest.mark.parametrize("kind", ["NDEATH", "DDEATH"])
def test_a_death_makes_every_metric_stale_until_the_next_birth(live, kind):
    send(live, kind, 1, session(1))
    steps = born(live, 5, 2).wait()
    assert all(statuses(steps, i) == ["ok", *["stale"] * 4, "ok"] for i in range(3))


def test_the_will_of_an_earlier_session_kills_nothing(live):
    send(live, "NDEATH", 1, session(0))
    send(live, "DDATA", 3, metric(alias=0, double=50.0))
    assert not live.wait(2).status.any()


def test_a_rule_for_devices_also_subscribes_to_their_node(live):
    assert live.router.shared_filters == ["spBv1.0/site/+/edge/+", "spBv1.0/site/+/edge"]


def test_a_late_joiner_writes_nothing_unless_told_to():
    live = Live(rules=[RULE])
    send(live, "DDATA", 0, metric(alias=0, double=1.0), metric(name="Temp", int=65533))
    assert not live.router.outbox
    assert "birth was missed" in live.intake.problem.message
    assert not len(live.wait(2))


def test_rebirth_requests_are_rate_limited():
    live = Live(rules=[RULE | {"rebirth_seconds": 30}])
    for second in range(45):
        send(live, "DDATA", second, metric(alias=0, double=1.0))
    topics, commands = zip(*live.router.outbox, strict=True)
    assert topics == ("spBv1.0/site/NCMD/edge",) * 2
    rebirth = field(1, "Node Control/Rebirth") + field(4, 11) + field(14, 1)
    assert commands[0] == payload(0, field(2, rebirth))


def test_templates_and_arrays():
    plant = Plant(recording(noise(9, 3), np.arange(9), ("shake", "motor/temp"), (2, 1)))
    live = Live(plant, [RULE])
    member = metric(name="Temp", datatype=INT16, int=2**32 - 5)
    wave = metric(name="Shake", datatype=FLOAT_ARRAY, bytes=struct.pack("<2f", 1.5, -2))
    send(live, "DBIRTH", 0, wave, metric(name="Motor", datatype=TEMPLATE, template=member))
    assert live.wait().values.tolist() == [[1.5, -2, -5]]


@given(st.sampled_from([1, 2, 3, 4]), st.booleans(), st.data())
def test_every_signed_integer_reads_back(datatype, sign_extended, data):
    bits = 4 << datatype
    number = data.draw(st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1))
    wire = {
        "long" if bits == 64 else "int": number % 2 ** (max(bits, 32) if sign_extended else bits)
    }
    content = payload(0, metric(name="x", datatype=datatype, **wire))
    ((_, document),) = Sparkplug().read("spBv1.0/g/NBIRTH/n", content).documents
    assert document["metrics"][0]["value"] == number


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 255)), max_size=4), st.integers(1, 70))
def test_damaged_payloads_are_survived(changes, length):
    live = born(Live(rules=[RULE], now=START))
    wave = metric(name="Temp", datatype=FLOAT_ARRAY, bytes=b"12345678")
    content = bytearray(payload(1, metric(192, name="Flow", double=1.0), wave))
    for position, byte in changes:
        content[position] = byte
    live.send(bytes(content[:length]), "spBv1.0/site/DDATA/edge/pump")
    for second in range(2, 9):
        born(live, second)
    assert live.wait(60).values[-1].tolist() == [50.5, 49, 51]
