"""Topics, presets and path mappings, and payloads that are wrong."""

import json
import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from faultlore_edge.core.intake import Intake
from faultlore_edge.core.steps import iso_times
from faultlore_edge.feeds.filters import Pattern, without_overlap
from faultlore_edge.feeds.influx import parse_lines
from faultlore_edge.feeds.payloads import MAX_PAYLOAD_BYTES, TimeReader
from faultlore_edge.feeds.presets import PRESETS
from faultlore_edge.feeds.router import MAX_CACHE_BYTES, Router
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.feeds import FeedRule
from tests.intake.support import START, TODAY, Live, Plant, noise, recording, statuses

MS, ISO = START // 10**6, "2026-03-02T08:00:00Z"
PLANT = Plant()
WAVES = Plant(recording(noise(9, 5), np.arange(9), ("shake", "temp"), (4, 1)))
TELEGRAF = {"name": "pump", "tags": {"id": "p3"}, "fields": {"temp": 71.4}, "timestamp": MS // 1000}
THINGSBOARD = {"ts": MS, "values": {"temp": 71.4}}
OPC_UA = {
    "Temp": {"Value": 71.4, "SourceTimestamp": "2026-03-02T08:00:00.0000000Z"},
    "Flow": {"StatusCode": {"Code": 2150694912}},
}
KEPWARE = [
    {"id": "L1.P3.Temp", "v": 71.4, "q": True, "t": MS},
    {"id": "L1.P3.Flow", "v": 0, "q": False, "t": MS},
    {"id": "L1.P4.Speed", "v": 5, "q": True, "t": MS},
]
NEURON_TAGS = [{"name": "temp", "value": 71.4}, {"name": "flow", "error": 2014}]

EXAMPLES = {
    "kepware": ({"tag": "L1.P3.{sensor}"}, {"timestamp": MS + 2500, "values": KEPWARE}, "bad"),
    "Kepware in capitals": ({"tag": "L1.P3.{sensor}"}, {"values": KEPWARE}, "bad"),
    "neuron": ({}, {"timestamp": MS, "values": {"temp": 71.4}, "errors": {"flow": 2014}}, "bad"),
    "neuron tags": ({}, {"node": "plc1", "timestamp": MS, "tags": NEURON_TAGS}, "bad"),
    "telegraf": ({}, TELEGRAF, "missing"),
    "telegraf batch": ({"asset": "{name}"}, {"metrics": [TELEGRAF]}, "missing"),
    "influx": ({}, b"pump,id=p3 temp=71.4,rpm=1480i 1772438400000000000\n", "missing"),
    "thin-edge": (
        {"tags": {"amps.L1": "temp"}},
        {"time": "2026-03-02T08:00:00+00:00", "amps": {"L1": 71.4}},
        "missing",
    ),
    "thingsboard": ({}, THINGSBOARD, "missing"),
    "thingsboard list": ({}, [THINGSBOARD], "missing"),
    "opcua": ({}, {"Messages": [{"Timestamp": ISO, "Payload": OPC_UA}]}, "bad"),
    "opcua without a message time": ({}, {"Messages": [{"Payload": OPC_UA}]}, "bad"),
    "tasmota": (
        {"timezone": "Europe/Berlin", "tags": {"DS18B20.Temperature": "temp"}},
        {"Time": "2026-03-02T09:00:00", "DS18B20": {"Temperature": 21.4 + 50}, "TempUnit": "C"},
        "missing",
    ),
    "json paths": (
        {
            "paths": {"time": "meta.at", "values": "d.points", "item_name": "k", "item_value": "x"},
            "tags": {"T1": {"sensor": "temp", "scale": 0.1, "offset": -40}},
        },
        {"meta": {"at": str(MS)}, "d": {"points": [{"k": "T1", "x": "1114"}]}},
        "missing",
    ),
    "json positions": ({"tags": {"regs.1": "temp"}}, {"ts": MS, "regs": [3, 71.4]}, "missing"),
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_presets(example):
    settings, payload, flow = EXAMPLES[example]
    live = Live(PLANT, [{"topic": "site/+/data", "preset": example.split()[0], **settings}])
    live.send(payload, "site/a/data")
    steps = live.wait(3)
    assert steps.times.tolist() == [START]
    assert steps.values[0, 2] == pytest.approx(71.4)
    assert statuses(steps, 0) + statuses(steps, 1) == [flow, "missing"]
    assert live.intake.problem is None


@pytest.mark.parametrize(
    ("leaf", "payload"),
    [
        ("", {"temp": 71}),
        ("", {" Temp ": "71", "shift": "B", "flow": None, "speed": float("nan")}),
        ("", {"temp": 71, "value": 3}),
        ("", {"temp": {"value": 71, "quality": 192}}),
        ("", [{"name": "temp", "value": 71}]),
        ("", b'\xef\xbb\xbf{"temp": 71}'),
        ("/temp", 71),
        ("/TEMP", b" +71.\r\n"),
        ("/temp", [71]),
        ("/temp", {"value": 71, "unit": "C", "quality": "Good"}),
    ],
)
def test_default_topics(leaf, payload):
    live = Live(PLANT)
    live.send(payload, f"sensors/pump{leaf}")
    np.testing.assert_array_equal(live.wait(1).values, [[np.nan, np.nan, 71]])


@pytest.mark.parametrize(
    "payload", [b"I/O Timeout", b"1e999", b"9" * 400, {"value": 1, "quality": 0}]
)
def test_error_texts_and_codes_are_bad_values(payload):
    live = Live(PLANT)
    live.send(payload, "sensors/pump/temp")
    assert statuses(live.wait(1), 2) == ["bad"]


@pytest.mark.parametrize(("preset", "dtype"), [("float32", "<f4"), ("float32-be", ">f4")])
def test_binary_waveforms_are_scaled(preset, dtype):
    tags = {"x": {"sensor": "shake", "scale": 2}}
    live = Live(WAVES, [{"topic": "raw/{asset}/{sensor}", "preset": preset, "tags": tags}])
    live.send(np.array([1, 2, 3, 4.5], dtype).tobytes(), "raw/pump/x")
    assert live.wait(3).values[0, :4].tolist() == [2, 4, 6, 9]


def test_one_topic_feeds_many_assets():
    intakes = {name: Intake(PLANT.layout, PLANT.settings, TODAY) for name in ("pump-3", "pump-4")}
    rule = FeedRule(topic="k", preset="kepware", tag="L1.P{n}.{sensor}", asset="pump-{n}")
    Router([rule], intakes).route("k", json.dumps({"values": KEPWARE}).encode(), False, TODAY)
    three, four = (intake.take(TODAY + 3 * 10**9).values for intake in intakes.values())
    np.testing.assert_array_equal([*three, *four], [[np.nan, np.nan, 71.4], [np.nan, 5, np.nan]])
    with pytest.raises(FaultloreError, match="say which of pump-3, pump-4"):
        Router([FeedRule(topic="k")], intakes)
    with pytest.raises(FaultloreError, match="no asset 'pump-5'"):
        Router([FeedRule(topic="k", asset="pump-5")], intakes)


def test_a_gateway_does_not_feed_on_its_own_results():
    live = Live(PLANT, [{"topic": "#"}])
    live.send({"temp": 71}, "faultlore/pump/result")
    assert not len(live.wait(1))
    assert (live.router.shared_filters, live.router.filters("pump")) == (["#"], [])


@pytest.mark.parametrize(
    ("leaf", "payload", "cause"),
    [
        ("", b'{"temp": 7', "not JSON"),
        ("", b"\xff\xfe\x00", "not JSON"),
        ("", b"hello", "expected an object"),
        ("", b"[1, 2]", "expected an object"),
        ("", {"time": "yesterday", "temp": 1}, "'yesterday' is neither ISO 8601 nor an epoch"),
        ("", {"time": "9999-01-01T00:00:00Z", "temp": 1}, "not between the years"),
        ("", b'{"a":' * 30 + b"1" + b"}" * 30, "nested more than 16"),
        ("", b"[" * 100_000, "recursion limit"),
        pytest.param("", b" " * (MAX_PAYLOAD_BYTES + 1), "over the limit of 4 MiB", id="size"),
        pytest.param("", {"a": [{"x": 1}] * 100_001}, "more than 100,000 tags", id="tags"),
        ("/shake", [1, 2, 3], "expected 4 samples, not 3"),
        ("/shake", 5, "expected 4 samples, not one number"),
        ("/temp", [1, 2], "expected one number"),
        ("/temp", {"val": 1}, "an object with 'value'"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_payload_is_named_once_counted_and_survived(
    leaf, payload, cause, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("faultlore"), "propagate", True)
    live = Live(WAVES)
    for _ in range(2):
        live.send(payload, f"sensors/pump{leaf}")
    (message,) = caplog.messages
    assert message.startswith(f"sensors/pump{leaf}: ")
    assert cause in message
    assert (live.intake.problem.message, live.intake.counts["bad_payloads"]) == (message, 2)
    live.send({"shake": [1, 2, 3, 4], "temp": 50})
    assert live.wait().values[-1].tolist() == [1, 2, 3, 4, 50]


def test_endless_new_topics_and_tags_do_not_grow_the_router():
    live = Live(PLANT)
    for number in range(700):
        live.send({"x": 1}, f"sensors/pump/{number}{'x' * 60_000}", take=False)
        assert live.router.directory.remembered < 1.01 * MAX_CACHE_BYTES
    assert len(live.router._routes) < 700


def test_local_times_run_on_through_the_repeated_hour():
    read = TimeReader("Europe/Berlin", None).read
    clock = ["01:40", "02:00", "02:20", "02:40", "02:00", "02:20", "02:40", "03:00"]
    assert set(np.diff([read(f"2026-10-25T{time}") for time in clock])) == {20 * 60 * 10**9}


@pytest.mark.parametrize(
    "rule",
    [
        {"topic": "a/b+"},
        {"topic": "a/#/b"},
        {"topic": "a/x{asset}"},
        {"topic": "a", "timezone": "Mars"},
        {"topic": "a", "rebirth_seconds": 60},
        {"topic": "spBv1.0/g/DDATA/#", "preset": "sparkplug"},
    ],
)
def test_a_rule_that_cannot_work_is_refused(rule):
    with pytest.raises(ValidationError):
        FeedRule(**rule)


@given(st.integers(10**18, 4 * 10**18))
def test_every_form_of_a_time_reads_back(time):
    read = TimeReader("UTC", None).read
    assert read(iso_times(np.array([time]))[0]) == read(time) == time
    for unit in 10**3, 10**6, 10**9:
        assert read(time // unit) == read(str(time // unit)) == time // unit * unit
    assert read(time // 10**6 / 1000) == time // 10**6 * 10**6


NAME = st.text("ab ,=é", min_size=1, max_size=5).map("n{}".format)


@given(NAME, st.dictionaries(NAME, NAME), st.dictionaries(NAME, st.integers(), min_size=1))
def test_influx_lines_read_back(name, tags, fields):
    def escaped(text):
        return "".join(f"\\{c}" if c in " ,=" else c for c in text)

    head = ",".join([escaped(name), *(f"{escaped(k)}={escaped(v)}" for k, v in tags.items())])
    body = ",".join(['note="a=1, \\"b"', *(f"{escaped(k)}={v}i" for k, v in fields.items())])
    (record,) = parse_lines(f"# comment\r\n{head} {body} 17\r\n".encode())
    del record["fields"]["note"]
    texts = {key: str(value) for key, value in fields.items()}
    assert record == {"name": name, "tags": tags, "fields": texts, "timestamp": 17}


LEVELS = st.lists(st.sampled_from("ab+"), min_size=1, max_size=3).map("/".join)


@given(st.lists(LEVELS | LEVELS.map("{}/#".format), max_size=5), LEVELS)
def test_a_topic_is_subscribed_to_at_most_once(filters, topic):
    def matching(among):
        return sum(Pattern.of_topic(f).match(topic.replace("+", "c")) is not None for f in among)

    assert bool(matching(filters)) <= matching(without_overlap(filters)) <= 1


WORDS = """temp shake time ts timestamp value values name id v q t quality tags errors metrics
fields Messages Payload Value StatusCode Code"""
KEYS = st.sampled_from(WORDS.split())
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | KEYS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@pytest.mark.filterwarnings("error")
@given(st.lists(DOCUMENTS | st.binary(max_size=16), min_size=1, max_size=4))
def test_no_payload_breaks_any_preset(payloads):
    scaled = {"shake": {"scale": -1e300}}
    rules = [{"topic": f"{p}/+/+/{{sensor}}/#", "preset": p, "tags": scaled} for p in PRESETS]
    rules += [{"topic": f"{p}/row", "preset": p, "asset": "{name}"} for p in PRESETS]
    topics = [f"{p}/{leaf}" for p in PRESETS for leaf in ("g/NDATA/shake", "g/NDATA/temp", "row")]
    for plant in PLANT, WAVES:
        live = Live(plant, rules)
        for payload in payloads:
            for topic in [*topics, "sensors/pump", "sensors/pump/temp", "sensors/pump/shake"]:
                live.send(payload, topic, take=False)
        assert not (abs(live.wait(100).values) > 1e30).any()


def test_a_space_stands_for_an_underscore_and_a_misspelt_sensor_is_pointed_out(caplog):
    plant = Plant(recording(noise(300), names=("a_b", "c d", "ef")))
    live = Live(plant, [{"topic": "t", "tags": {"x": "eg"}}])
    assert "`tags` names 'eg', which is no sensor" in caplog.text
    live.send({"A B": 1, "c_d": 2, "e_f": 3}, "t")
    np.testing.assert_array_equal(live.wait(1).values, [[1, 2, np.nan]])
