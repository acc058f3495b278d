"""10,000 lessons: does the memory still equal the batch solution, and is start-up still quick?"""

import secrets
import time
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, quick_requested
from benchmarks.gateway_rig import (
    GatewayProcess,
    cpu_seconds,
    deploy,
    payloads,
    publish,
    remote,
    trained_rig,
    variant,
)
from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.core.memory import RIDGE
from faultlore_edge.core.steps import Steps
from faultlore_edge.export import Export
from faultlore_edge.keys import own_public_key
from faultlore_edge.learning.database import Database
from faultlore_edge.learning.keyring import Keyring
from faultlore_edge.learning.learner import Learner
from faultlore_edge.learning.logbook import Exports, Logbook, Stamp
from faultlore_edge.learning.teaching import sheet_digest
from faultlore_schemas.commands import Confirm, Grant, Teach
from faultlore_schemas.lessons import RowEdit, SheetEdit
from faultlore_schemas.names import HEALTHY
from faultlore_trainer.demo.plant import ASSET
from faultlore_trainer.demo.rig import FAULTS, SENSORS, START_NS, STEP_NS, simulate
from tests.support import Listener, Mosquitto

LEAD_IN, LABELLED = 40, 12
ROWS = 800


def stamp() -> Stamp:
    return Stamp(secrets.token_hex(16), "key", "tester")


def open_learner(state: Path, export: Export) -> Learner:
    database = Database(state)
    database.query("PRAGMA synchronous = OFF")  # what a crash loses is the chaos benchmark's job
    logbook = Logbook(database, ASSET)
    with logbook.transaction():
        logbook.set_exports(Exports(kept=(export.id,), launch_folder="", since_launch=(export.id,)))
    return Learner(logbook, export)


def episode(export: Export, slot: int, fault: str | None) -> Steps:
    """A short run of the rig, at a time of its own for each slot."""
    count, start = LEAD_IN + LABELLED, START_NS + slot * 1000 * STEP_NS
    run = simulate(count, fault=fault, onset=10, seed=slot, start_ns=start)
    values = run.values[:, [SENSORS.index(name) for name in export.layout.names]]
    status = np.zeros(values.shape, np.uint8)
    return Steps(run.times, np.full(count, -1), values, status, np.ones(count, bool))


def confirm(learner: Learner, name: str, steps: Steps) -> None:
    request = Confirm(fault=name, start=int(steps.times[LEAD_IN]), end=int(steps.times[-1]))
    learner.confirm(stamp(), request, steps, "")


def teach(learner: Learner, edit: SheetEdit) -> None:
    learner.teach(stamp(), Teach(edit=edit, sheet_digest=sheet_digest(learner.knowledge.sheet)))


def distance_from_batch(
    export: Export, knowledge: Knowledge, labelled: list[tuple[str, Floats]], names: list[str]
) -> float:
    """The largest error in P or W, relative to the largest entry, against one ridge regression.

    It is fitted to the export's sums, whose rows are now called `names`, and every later sample.
    """
    trained = export.knowledge.memory
    seen = {*names, *(name for name, _ in labelled)} - {HEALTHY}
    describe = Descriptions(knowledge.sheet, seen).of
    gram, cross = trained.gram.copy(), trained.sums.T @ describe(names)
    for name, features in labelled:
        gram += features.T @ features
        cross += features.T @ np.repeat(describe([name]), len(features), axis=0)
    p = np.linalg.inv(gram + RIDGE * np.eye(len(gram)))
    pairs = ((knowledge.memory.P, p), (knowledge.matcher.W, p @ cross))
    return max(float(np.abs(got - want).max() / np.abs(want).max()) for got, want in pairs)


def measure(export: Export, state: Path, lessons: int) -> dict[str, float]:
    """Nine lessons in ten confirm an episode; the tenth changes a cell of the sheet."""
    rng = np.random.default_rng(0)
    learner, labelled = open_learner(state, export), []
    began = time.process_time()
    for slot in range(lessons):
        fault = str(rng.choice(FAULTS))
        if slot % 10 == 9:
            row = learner.knowledge.sheet.find(fault)
            flipped = "0" if row and row.cells.get("shakes") == "1" else "1"
            teach(learner, SheetEdit(rows=(RowEdit(name=fault, cells={"shakes": flipped}),)))
            continue
        name = HEALTHY if slot % 10 == 0 else fault
        steps = episode(export, slot, None if name == HEALTHY else fault)
        confirm(learner, name, steps)
        labelled.append((name, export.features(steps, LEAD_IN)))
    learning = time.process_time() - began
    restarted = open_learner(state, export)
    names = list(export.knowledge.memory.names)
    error = distance_from_batch(export, restarted.knowledge, labelled, names)
    version, began = restarted.knowledge.version, time.process_time()
    restarted.undo(stamp(), None)
    return {
        "lessons": version,
        "relative error in P and W": error,
        "ms to simulate, learn and store one": 1e3 * learning / lessons,
        "ms to undo the newest": 1e3 * (time.process_time() - began),
        "MB on disk": sum(path.stat().st_size for path in state.iterdir()) / 1e6,
    }


def served(export: Path, state: Path) -> dict[str, float]:
    """The CPU time that a real gateway spends, on whatever lessons `state` holds."""
    state.mkdir(exist_ok=True)
    open_learner(state, Export.open(export))
    with (database := Database(state)).transaction():
        Keyring(database, ASSET).store(Grant(key=own_public_key(), name="", may=("deploy",)))
    with Mosquitto() as broker, GatewayProcess(broker.url, export, state) as gateway:
        heard, pid = Listener(broker.url, ["faultlore/#"]), gateway.process.pid
        heard.wait_for(1, "status")
        online = cpu_seconds(pid)
        publish(broker.url, payloads(simulate(ROWS)))
        heard.wait_for(ROWS, "result")
        diagnosed = cpu_seconds(pid)
        with remote(broker.url) as connection:
            deploy(connection, variant(export, state.with_suffix(".export")))
        heard.close()
        return {
            "s from start to online": online,
            "ms a row": 1e3 * (diagnosed - online) / ROWS,
            "s to deploy, replaying every lesson": cpu_seconds(pid) - diagnosed,
        }


def main() -> None:
    lessons = 200 if quick_requested(__doc__) else 10_000
    with trained_rig() as (folder, export):
        (state := folder / "state").mkdir()
        figures = measure(Export.open(export), state, lessons)
        fresh, taught = served(export, folder / "fresh"), served(export, state)
    print_table(["measure", "value"], [(name, f"{value:.5g}") for name, value in figures.items()])
    print_table(["gateway CPU", "no lessons", lessons], [(k, fresh[k], taught[k]) for k in fresh])


if __name__ == "__main__":
    main()
