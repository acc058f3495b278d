"""InfluxDB line protocol, read into the records that Telegraf writes as JSON."""

import re
from typing import Any

from faultlore_edge.feeds.payloads import MAX_TAGS, shown

NAME = r"(?:[^\\ ,=]|\\.)++"
FIELD = re.compile(rf'({NAME})=("(?:[^\\"]|\\.)*+"|[^ ,"]++)')
TAG = re.compile(rf",({NAME})=({NAME})")
LINE = re.compile(
    rf"(?P<name>{NAME})(?P<tags>(?:,{NAME}={NAME})*+) "
    rf'(?P<fields>(?:{NAME}=(?:"(?:[^\\"]|\\.)*+"|[^ ,"]++),?)++)(?: (?P<time>-?\d{{1,20}}))?'
)
ESCAPE = re.compile(r'\\([ ,="\\])')
SHORT_BOOLEANS = {"t": "true", "f": "false"}


def unescaped(text: str) -> str:
    return ESCAPE.sub(r"\1", text) if "\\" in text else text


def field_value(text: str) -> str:
    """As text, which the mapper reads as it reads any number in quotes."""
    if text[0] == '"':
        return text[1:-1]
    return text[:-1] if text[-1] in "iu" else SHORT_BOOLEANS.get(text.lower(), text)


def parse_lines(payload: bytes) -> list[dict[str, Any]]:
    r"""One record a line.

    >>> parse_lines(rb"pump,id=p\ 3 rpm=1480i 17")
    [{'name': 'pump', 'tags': {'id': 'p 3'}, 'fields': {'rpm': '1480'}, 'timestamp': 17}]
    """
    if payload.count(b"=") > MAX_TAGS:
        raise ValueError(f"more than {MAX_TAGS:,} tags in one message")
    records = []
    for line in map(str.strip, payload.decode().split("\n")):
        if not line or line[0] == "#":
            continue
        if not (found := LINE.fullmatch(line)):
            raise ValueError(f"{shown(line)} is not InfluxDB line protocol")
        record = {
            "name": unescaped(found["name"]),
            "tags": {unescaped(k): unescaped(v) for k, v in TAG.findall(found["tags"])},
            "fields": {unescaped(k): field_value(v) for k, v in FIELD.findall(found["fields"])},
        }
        records.append(record | {"timestamp": int(found["time"])} if found["time"] else record)
    return records
