import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager

from faultlore_edge.overview import OVERDUE_SECONDS, Overview, table
from tests.support import free_port, wait_until

NOON = 1772452800.0


def status(asset, **changes):
    sensors = [
        {"name": "vibration", "score": 41.26, "uncertainty": 2.0, "status": "ok"},
        {"name": "flow", "score": None, "uncertainty": None, "status": "out_of_range"},
    ]
    fields = {"asset": asset, "online": True, "time": "2026-03-02T12:00:00Z", "state": "healthy"}
    fields |= {"alarm": False, "sensors": sensors, "export": "0123456789ab", "knowledge": 0}
    return json.dumps(fields | changes).encode()


ALARM = {"state": "fault", "alarm": True, "fault": "worn bearing"}


def heard(*payloads, retained=False, at=NOON):
    overview = Overview()
    for payload in payloads:
        overview.hear("faultlore/pump/status", payload, retained, at)
    return overview


def test_a_row_holds_what_the_status_says():
    assert heard(status("pump", **ALARM, from_a_newer_release=1)).rows(NOON + 4) == [
        (
            *("pump", "ALARM", "worn bearing", "vibration 41.3, flow out of range"),
            *("0123456789ab", "0", "4 s ago"),
        )
    ]


def test_a_dead_gateway_never_looks_healthy():
    will = b'{"asset": "pump", "online": false}'
    [dead] = heard(status("pump"), will).rows(NOON + 600)
    assert (dead.state, dead.export, dead.last_seen) == ("offline", "0123456789ab", "10 min ago")
    [silent] = heard(status("pump")).rows(NOON + OVERDUE_SECONDS + 1)
    assert silent.state == "overdue"
    [left_over] = heard(status("pump"), retained=True, at=NOON + 10**6).rows(NOON + 10**6)
    assert (left_over.state, left_over.last_seen) == ("overdue", "12 days ago")


def test_a_gateway_with_a_wrong_clock_is_timed_by_ours():
    [row] = heard(status("pump", time="1970-01-01T00:00:09Z")).rows(NOON + 1)
    assert (row.state, row.last_seen) == ("healthy", "1 s ago")


def test_junk_is_shown_as_such_and_a_deleted_status_goes():
    for junk in (b"\xff", b"[]", status("pump", time="noon")):
        assert heard(junk).rows(NOON)[0].state == "unreadable"
    assert heard(status("pump"), b"").rows(NOON) == []


def test_names_cannot_steer_the_terminal_and_long_ones_are_cut_to_fit():
    rows = heard(status("pump", **ALARM | {"fault": "\x1b[2J\n" + "轴承" * 50})).rows(NOON)
    heading, line = table(rows, width=100)
    assert line.isprintable()
    assert line.index("\\x1b[2J\\n轴承") == heading.index("DIAGNOSIS")
    wide = line.count("轴") + line.count("承")
    assert line.index("0 s ago") + wide == heading.index("LAST SEEN") == 100 - len("LAST SEEN")


def test_once_lists_alarms_first(broker, listen, faultlore):
    assert "no gateway has reported" in faultlore("watch", "--once", "--broker", broker.url).stderr
    plant = listen()
    plant.publish("faultlore/a/status", status("a", time=None), retain=True)
    plant.publish("faultlore/b/status", status("b", time=None, **ALARM), retain=True)
    lines = faultlore("watch", "--once", "--broker", broker.url).stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:]] == [["b", "ALARM"], ["a", "healthy"]]


def test_an_absent_broker_is_an_error(faultlore):
    done = faultlore("watch", "--broker", f"mqtt://127.0.0.1:{free_port()}", check=False)
    assert done.returncode == 1
    assert "cannot connect" in done.stderr


@contextmanager
def watching(broker, stdout):
    command = [sys.executable, "-m", "faultlore_edge", "watch", "--broker", broker.url]
    environment = {k: v for k, v in os.environ.items() if k not in ("LINES", "COLUMNS")}
    with subprocess.Popen(command, stdout=stdout, env=environment | {"TERM": "xterm"}) as process:
        try:
            yield process
        finally:
            process.terminate()
    assert process.returncode == 0


def test_a_pipe_gets_one_plain_line_for_each_change(broker, listen):
    plant, topic = listen(), "faultlore/pump/status"
    plant.publish(topic, status("pump", time=None), retain=True)
    with watching(broker, subprocess.PIPE) as watch:
        lines = [watch.stdout.readline()]
        for changes in ({}, ALARM, ALARM, {}):
            plant.publish(topic, status("pump", **changes))
        lines += [watch.stdout.readline(), watch.stdout.readline()]
    assert [line.decode().split("\t")[1:4] for line in lines] == [
        ["pump", "healthy", "-"],
        ["pump", "ALARM", "worn bearing"],
        ["pump", "healthy", "-"],
    ]


def test_a_terminal_gets_a_screenful_and_is_restored(broker, listen):
    plant = listen()
    for number in range(12):
        plant.publish(f"faultlore/pump-{number}/status", status("x", time=None), retain=True)
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 10, 120, 0, 0))
    shown = bytearray()

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 65536))
        return text.encode() in shown

    with watching(broker, terminal):
        wait_until(lambda: shows("12 healthy") and shows("and 7 more"))
        plant.publish("faultlore/pump-9/status", status("pump-9", **ALARM))
        wait_until(lambda: shows("1 ALARM, 11 healthy") and shows("worn bearing"))
        broker.stop()
        wait_until(lambda: shows("OUT OF DATE"))
    wait_until(lambda: shows("\x1b[?25h\x1b[?1049l"))
    os.close(screen)
    os.close(terminal)
