"""Seeded rounds of kill -9, broker crashes and duplicate deliveries in the middle of commands.

No acknowledged change may be lost, none may be applied twice, and what the gateway knows at the
end must be what its lessons give when they are replayed from nothing.
"""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, quick_requested
from benchmarks.gateway_rig import (
    GatewayProcess,
    deploy,
    describing,
    payloads,
    publish,
    remote,
    trained_rig,
    variant,
)
from faultlore_edge.export import Export, Sealed
from faultlore_edge.learning.database import Database
from faultlore_edge.learning.learner import Learner
from faultlore_edge.learning.logbook import Logbook
from faultlore_edge.remote import Remote
from faultlore_schemas.commands import Confirm, Journal, ReadHistory, Reply, Undo, View
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.demo.plant import ASSET, SEEN
from faultlore_trainer.demo.rig import START_NS, STEP_NS, simulate
from tests.support import Listener, Mosquitto, wait_until

ACTIONS = ("teach", "confirm", "deploy", "teach", "confirm", "undo")
MISHAPS = ("kill the gateway", "kill the broker", "kill both", "duplicates")
COMMAND_TOPIC = f"faultlore/{ASSET}/command"
WINDOW_SECONDS = {"deploy": 1.5, "teach": 0.2, "confirm": 0.2, "undo": 0.2}
"""The mishap comes within this time of the command: mostly early, at the latest on its answer."""
FAILURES = ("lost", "applied twice", "half applied", "differs from a replay")


class Chaos:
    def __init__(self, broker: Mosquitto, gateway: GatewayProcess, export: Path, folder: Path):
        self.broker, self.gateway, self.export, self.folder = broker, gateway, export, folder
        self.tally: Counter[str] = Counter(dict.fromkeys(("rounds", "acknowledged", *FAILURES), 0))
        self.spy = Listener(broker.url, [COMMAND_TOPIC])
        self.view, self.journal = self.read()

    def read(self) -> tuple[View, list]:
        def attempt() -> tuple[View, list] | None:
            with suppress(FaultloreError), remote(self.broker.url) as gateway:
                entries = Journal.model_validate_json(gateway.ask(ReadHistory(last=10**6)).data)
                return gateway.look(), list(entries.entries)
            return None

        return wait_until(attempt)

    def play(self, number: int, action: str, mishap: str, delay: float) -> None:
        self.spy.close()
        self.spy = Listener(self.broker.url, [COMMAND_TOPIC])
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(self.send, number, action)
            while not (sending.done() or self.captured(action)):
                time.sleep(0.0005)
            wait([sending], delay**2 * WINDOW_SECONDS[action])
            self.tally[f"mishap came {'after' if sending.done() else 'before'} the answer"] += 1
            self.strike(mishap, action)
            outcome = sending.result()
        self.tally[f"{action}: {outcome}"] += 1
        self.read()
        # Whatever befell it, the command is then delivered again, to a gateway that is listening.
        replayer = Listener(self.broker.url, [])
        for payload in self.captured(action):
            replayer.publish(COMMAND_TOPIC, payload)
        replayer.close()
        self.judge(number, action, acknowledged=outcome in ("done", "repeat"))

    def send(self, number: int, action: str) -> str:
        """The reply's outcome, or the first words of the error."""
        try:
            with remote(self.broker.url) as gateway:
                return self.ask(gateway, number, action).outcome
        except FaultloreError as error:
            return " ".join(str(error).removeprefix(f"{ASSET}: ").split()[:2]) + " ..."

    def ask(self, gateway: Remote, number: int, action: str) -> Reply:
        if action == "teach":
            return gateway.ask(describing(gateway, f"fault {number}"))
        if action == "deploy":
            return deploy(gateway, variant(self.export, self.folder / f"export-{number}"))
        if action == "undo":
            return gateway.ask(Undo())
        fault, start = SEEN[number % len(SEEN)], START_NS + number * 1000 * STEP_NS
        run = simulate(100, fault=fault, seed=number, start_ns=start)
        publish(self.broker.url, payloads(run))
        return gateway.ask(Confirm(fault=fault, start=int(run.times[60]), end=int(run.times[-2])))

    def captured(self, action: str) -> list[bytes]:
        sent = [message.payload for message in self.spy.messages[:]]
        return [p for p in sent if json.loads(json.loads(p)["command"])["action"]["do"] == action]

    def strike(self, mishap: str, action: str) -> None:
        if mishap == "duplicates":
            for payload in 3 * self.captured(action):
                self.spy.publish(COMMAND_TOPIC, payload)
        if mishap in ("kill the gateway", "kill both"):
            self.gateway.kill()
        if mishap in ("kill the broker", "kill both"):
            self.broker.process.kill()
            self.broker.process.wait()
            self.broker.start()
        if mishap in ("kill the gateway", "kill both"):
            self.gateway.start()

    def judge(self, number: int, action: str, acknowledged: bool) -> None:
        before, earlier = self.view, self.journal
        self.view, self.journal = view, journal = self.read()
        times = len(journal) - len(earlier)
        if action == "deploy":
            took = view.export == Sealed.read(self.folder / f"export-{number}").id
            intact = (view.sheet, view.knowledge) == (before.sheet, before.knowledge)
        else:
            took = view.knowledge > before.knowledge
            times = max(times, view.knowledge - before.knowledge)
            intact = view.export == before.export
        standing = {f"added faults {row.name}" for row in view.sheet.faults}
        intact &= all(e.undone != (e.summary in standing) for e in journal if e.action == "teach")
        intact &= [e.summary for e in journal[: len(earlier)]] == [e.summary for e in earlier]
        self.tally["rounds"] += 1
        self.tally["acknowledged"] += acknowledged
        self.tally["lost"] += not intact or (acknowledged and not took)
        self.tally["applied twice"] += times > 1
        self.tally["half applied"] += took != (times > 0)


def differs_from_replay(state: Path, serving: str, expected_episodes: int) -> bool:
    """Between a start from the checkpoints and one from nothing; and each episode counts once."""
    database, export = Database(state), Export.open(state / "exports" / serving)
    resumed = Learner(Logbook(database, ASSET), export).knowledge
    with database.transaction():
        database.query("DELETE FROM checkpoints")
    replayed = Learner(Logbook(database, ASSET), export).knowledge
    learned = resumed.memory.episodes.sum() - export.knowledge.memory.episodes.sum()
    same = resumed.sheet == replayed.sheet and np.allclose(resumed.matcher.W, replayed.matcher.W)
    sound = database.query("PRAGMA integrity_check") == [("ok",)]
    return not (same and sound and learned == expected_episodes)


def run_rounds(export: Path, folder: Path, rounds: int, seed: int = 0) -> Counter[str]:
    rng, state = random.Random(seed), folder / "state"
    with Mosquitto() as broker, GatewayProcess(broker.url, export, state) as gateway:
        chaos = Chaos(broker, gateway, export, folder)
        for number in range(rounds):
            chaos.play(number, ACTIONS[number % len(ACTIONS)], rng.choice(MISHAPS), rng.random())
        chaos.spy.close()
    episodes = sum(entry.action == "confirm" and not entry.undone for entry in chaos.journal)
    chaos.tally["differs from a replay"] = differs_from_replay(state, chaos.view.export, episodes)
    return chaos.tally


def main() -> None:
    rounds = 6 if quick_requested(__doc__) else 200
    with trained_rig() as (folder, export):
        tally = run_rounds(export, folder, rounds)
    print_table(["measure", "count"], sorted((name, int(count)) for name, count in tally.items()))


if __name__ == "__main__":
    main()
