"""The story. Its headings say what is done to the rig; all that is said of it is the gateway's."""

import tempfile
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from faultlore_edge.core.layout import spans
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import UNKNOWN
from faultlore_schemas.results import Event, Result
from faultlore_trainer.demo.embedded_broker import EmbeddedBroker
from faultlore_trainer.demo.plant import ASSET, SEEN, UNDESCRIBED, write_plant
from faultlore_trainer.demo.rig import SENSORS, Injection, Run, simulate_schedule
from faultlore_trainer.demo.stage import ROWS_PER_SECOND, Commands, Stage

KNOWN = "worn bearing"
SETTLED_STEPS = 20
"""A scene's outcome must hold for this many steps at its end."""
LINE = 100


class Scene(NamedTuple):
    heading: str
    steps: int
    injected: str | None
    expected: str | None
    """The diagnosis that the gateway must arrive at; None for no alarm."""
    sensors: frozenset[str] = frozenset()
    """Those that it must put first."""


SHAKING = frozenset({"vibration"})
BEFORE_TEACHING = (
    Scene("The rig runs well.", 150, None, None),
    Scene(
        f"A {KNOWN} is injected. The history holds others like it.",
        *(150, KNOWN, KNOWN, SHAKING | {"bearing_temp"}),
    ),
    Scene("The bearing is replaced, and cools down.", 250, None, None),
    Scene(
        f"Now {UNDESCRIBED} is injected. It is in no recording, and nobody has described it.",
        *(150, UNDESCRIBED, UNKNOWN, SHAKING),
    ),
)
AFTER_TEACHING = Scene(
    "The fault goes on. Nothing was retrained or restarted.", 100, UNDESCRIBED, UNDESCRIBED, SHAKING
)


def rig_run(scenes: Sequence[Scene], seed: int = 0) -> tuple[Run, tuple[slice, ...]]:
    """One unbroken run that training has not seen, and each scene's steps in it."""
    parts = spans(scene.steps for scene in scenes)
    pairs = zip(scenes, parts, strict=True)
    faults = [Injection(s.injected, part.start, part.stop) for s, part in pairs if s.injected]
    return simulate_schedule(parts[-1].stop, faults, seed=seed), parts


def tell() -> None:
    numbers = count(1)

    def heading(text: str) -> None:
        print(f"\n{next(numbers)}. {text}")

    print(
        f"The rig is simulated: a pump loop with {len(SENSORS)} sensors, played at "
        f"{ROWS_PER_SECOND} times real speed.\n"
        "The training, the MQTT broker and the gateway are real."
    )
    scenes = (*BEFORE_TEACHING, AFTER_TEACHING)
    run, parts = rig_run(scenes)
    with tempfile.TemporaryDirectory(prefix="faultlore-") as folder, EmbeddedBroker() as broker:
        commands, stage = Commands(Path(folder)), Stage(broker.url, show_event)
        heading(f"Train on the rig's history: healthy running and {len(SEEN)} kinds of fault.")
        commands.run("train", write_plant(Path(folder)).name, "--out", "export")
        heading("Start the gateway.")
        with stage.gateway(commands, "export") as status:
            say(f"{status.asset} is online, with export {status.export}")
            for scene, part in zip(scenes, parts, strict=True):
                if scene is AFTER_TEACHING:
                    heading("An expert adds one row to the fault sheet, and pushes it.")
                    target = "--broker", broker.url, "--asset", ASSET
                    commands.run("teach", "faults-full.csv", *target, "--yes")
                heading(scene.heading)
                results = stage.play(run, part)
                show_results(results)
                verify(scene, results, stage.events)
    print(f"\nThe gateway named {stage.events[-1]['fault']} without a single recording of it.")
    print("For your own plant, start with: faultlore init FILE...")


def verify(scene: Scene, results: Sequence[Result], events: Sequence[Event]) -> None:
    """Raise unless the gateway's messages tell the scene as it should go."""
    settled = results[-SETTLED_STEPS:]
    state = "fault" if scene.expected else "healthy"
    announced = events[-1]["fault"] if events and events[-1]["kind"] != "ended" else None
    first = {sensor["name"] for sensor in results[-1]["sensors"][: len(scene.sensors)]}
    wanted = scene.expected or "no alarm"
    if wrong := [r for r in settled if (r["state"], r["fault"]) != (state, scene.expected)]:
        problem = f"the gateway said {wrong[-1]['fault'] or wrong[-1]['state']}, not {wanted}"
    elif announced != scene.expected:
        problem = f"the gateway's events announced {announced or 'no alarm'}, not {wanted}"
    elif first != scene.sensors:
        problem = f"the gateway put {sorted(first)} first, not {sorted(scene.sensors)}"
    elif scene is BEFORE_TEACHING[0] and events:
        problem = "the gateway raised a false alarm"
    else:
        return
    raise FaultloreError(f"the demo went wrong: {problem}")


def say(text: str, label: str = "status") -> None:
    lead = f"   {label:<18}"
    print(textwrap.fill(text, LINE, initial_indent=lead, subsequent_indent=" " * len(lead)))


def clock(message: Result | Event) -> str:
    return (message["time"] or "")[11:19]


def show_event(event: Event) -> None:
    say(event["message"], f"{clock(event)} {event['kind']}")


def show_results(results: Sequence[Result]) -> None:
    last = results[-1]
    if not last["alarm"]:
        states = Counter(result["state"].replace("_", " ") for result in results)
        tally = ", ".join(f"{steps} {state}" for state, steps in states.items())
        say(f"{last['state']} ({len(results)} results: {tally})", f"{clock(last)} result")
        return
    say(f"ALARM: {last['fault']} (knowledge version {last['knowledge']})", f"{clock(last)} result")
    scores = ", ".join(f"{s['name']} {s['score'] or 0:.1f}" for s in last["sensors"][:3])
    say(f"{scores} (1 is healthy)", "         sensors")
    if last["fault"] != UNKNOWN:
        ranking = [
            f"{r['fault']} {r['probability']:.0%}{'' if r['seen'] else ' (never seen)'}"
            for r in last["ranking"][:3]
            if r["probability"] >= 0.01
        ]
        say(", ".join(ranking), "         ranking")
