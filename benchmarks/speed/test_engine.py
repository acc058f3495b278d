"""`pytest benchmarks/speed`: the engine and `teach` in one process, on one core."""

import time
from itertools import islice

import numpy as np
import pytest
import torch

from benchmarks.common import write_csv, write_plant
from benchmarks.speed.plants import SECOND, START, Simulated, waveforms, write_waveform_plant
from faultlore_edge.core.engine import Engine
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.intake import Intake
from faultlore_edge.core.results import to_json
from faultlore_edge.export import read_files
from faultlore_edge.feeds.router import Router
from faultlore_edge.learning.teaching import taught
from faultlore_edge.sheets import read_sheet
from faultlore_trainer.continuing import train_from
from faultlore_trainer.detection.ensemble import Member
from faultlore_trainer.detection.ensemble_graphs import stored_ensemble
from faultlore_trainer.detection.record import MEMBERS
from faultlore_trainer.training import train

USUAL = Simulated()
WARM_UP = 200

torch.set_num_threads(1)


def time_rows(benchmark, export, plant, batch, fault=None):
    """From JSON rows to JSON results: everything that a gateway does but the network."""
    intake = Intake(export.layout, export.manifest.intake, time.time_ns())
    router, engine = Router([], {"plant": intake}), Engine(export, export.knowledge)
    rounds = max(30, 2000 // batch)
    rows = iter(list(plant.rows(0, WARM_UP + rounds * batch, fault)))

    def diagnose(count):
        for row in islice(rows, count):
            router.route("sensors/plant", row)
        results, _ = engine.process(intake.take(time.time_ns()))
        return [to_json(result) for result in results]

    for _ in range(WARM_UP):
        diagnose(1)
    results = benchmark.pedantic(diagnose, (batch,), rounds=rounds)
    assert len(results) == batch
    assert b'"ranking":[{' in results[-1]


def autoencoders_and_windows(export):
    files, settings = read_files(export.folder, export.manifest), export.manifest.detection
    windows = USUAL.values(settings.window).T[:, None].copy()
    return [files[sensor.file] for sensor in settings.sensors], list(windows)


@pytest.mark.benchmark(group="one 52-sensor row")
class TestOneRow:
    @pytest.mark.parametrize("fault", [None, 0], ids=["healthy", "in alarm"])
    def test_whole_engine(self, benchmark, export_of, fault):
        time_rows(benchmark, export_of(USUAL), USUAL, 1, fault)

    def test_autoencoders_in_eager_torch(self, benchmark, export_of):
        models, windows = autoencoders_and_windows(export_of(USUAL))
        pairs = [
            (Member(stored_ensemble(model), member), torch.tensor(window))
            for model, window in zip(models, windows, strict=True)
            for member in range(MEMBERS)
        ]
        with torch.inference_mode():
            assert len(benchmark(lambda: [member(x) for member, x in pairs])) == 52 * MEMBERS

    def test_autoencoders_in_a_session_each(self, benchmark, export_of):
        models, windows = autoencoders_and_windows(export_of(USUAL))
        pairs = list(zip(map(Graph, models), windows, strict=True))
        assert len(benchmark(lambda: [graph(x) for graph, x in pairs])) == 52


@pytest.mark.parametrize("sensors", [5, 50, 500])
@pytest.mark.parametrize("batch", [1, 64])
def test_by_sensors(benchmark, export_of, sensors, batch):
    benchmark.group = f"by sensors, {batch} rows a call"
    plant = Simulated(sensors=sensors)
    time_rows(benchmark, export_of(plant), plant, batch)


@pytest.mark.parametrize("faults", [10, 100, 1000])
@pytest.mark.parametrize("batch", [1, 64])
def test_by_faults(benchmark, export_of, faults, batch):
    benchmark.group = f"by faults, {batch} rows a call"
    plant = Simulated(seen=min(faults - 2, 50), described=faults, episode_rows=200)
    time_rows(benchmark, export_of(plant), plant, batch)


@pytest.mark.benchmark(group="one second of two 25.6 kHz waveforms")
class TestWaveforms:
    def test_whole_engine(self, benchmark, tmp_path):
        export = train(write_waveform_plant(tmp_path), tmp_path / "export")
        intake = Intake(export.layout, export.manifest.intake, time.time_ns())
        engine, cycles = Engine(export, export.knowledge), enumerate(waveforms(100, seed=1))

        def diagnose():
            number, (x, y) = next(cycles)
            intake.add(int(START) + number * SECOND, {"x": x, "y": y}, time.time_ns())
            return engine.process(intake.take(time.time_ns()))[0]

        assert benchmark.pedantic(diagnose, rounds=100)[0]["sensors"]

    def test_their_fft_alone(self, benchmark):
        assert benchmark(np.fft.rfft, waveforms(1)[0].astype(float)).shape == (2, 12801)


@pytest.mark.benchmark(group="a new fault and a new attribute")
class TestTeaching:
    BDMAFF = '[train]\nrecipe = "bdmaff"'

    @pytest.mark.parametrize("extra", ["", BDMAFF], ids=["default", "bdmaff"])
    def test_on_the_gateway(self, benchmark, export_of, tmp_path, extra):
        export = export_of(USUAL, extra)
        known, sheet = (
            export.knowledge,
            read_sheet(write_csv(tmp_path / "s.csv", USUAL.wider_sheet())),
        )
        knowledge = benchmark(lambda: export.knowing(taught(known.sheet, sheet), known.memory, 1))
        assert knowledge.matcher.A.shape == (16, 21)

    def test_by_retraining_the_bdmaff_stage(self, benchmark, export_of, tmp_path):
        base, plant = (
            export_of(USUAL, self.BDMAFF),
            write_plant(tmp_path, sheet=USUAL.wider_sheet()),
        )
        export = benchmark.pedantic(train_from, (base.folder, plant, tmp_path / "next"))
        assert export.knowledge.matcher.A.shape == (16, 21)
