"""The payloads that gateways publish, as data for the one mapper."""

from typing import Any

from faultlore_schemas.feeds import FeedRule, Preset, Shape

TELEGRAF = {"records": "metrics", "values": "fields"}
OPC_UA_GOOD = (0, 2**30 - 1)
"""The two top bits of a status code are its severity."""

PRESETS: dict[Preset, dict[str, Any]] = {
    "json": {},
    "kepware": {
        "values": "values",
        "item_name": "id",
        "item_value": "v",
        "item_quality": "q",
        "item_time": "t",
    },
    "neuron": {"values": ("values", "tags"), "errors": "errors"},
    "telegraf": TELEGRAF,
    "influx": TELEGRAF,
    "thin-edge": {},
    "thingsboard": {"values": ("values", "")},
    "opcua": {
        "records": "Messages",
        "values": "Payload",
        "item_value": ("Value.Body", "Value", "Body"),
        "item_quality": ("StatusCode.Code", "StatusCode", "Status.Code", "Status"),
        "item_time": ("SourceTimestamp", "ServerTimestamp"),
        "good_codes": OPC_UA_GOOD,
    },
    "tasmota": {},
    "sparkplug": {"values": "metrics"},
    "float32": {},
    "float32-be": {},
}


def shape_of(rule: FeedRule) -> Shape:
    return Shape.model_validate(PRESETS[rule.preset] | rule.paths.model_dump(exclude_unset=True))
