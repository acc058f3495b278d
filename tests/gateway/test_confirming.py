import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gateway_rig import payloads, publish, remote, variant
from benchmarks.lesson_log import episode
from faultlore_edge.commands.confirm import parse_time
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import Status, Steps, iso_times
from faultlore_edge.export import Export
from faultlore_edge.gateway.history import History
from faultlore_edge.learning.pulled import read_pulled
from faultlore_edge.learning.samples import Grid, Samples
from faultlore_schemas.commands import Confirm
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.continuing import train_from
from faultlore_trainer.demo.rig import Injection, simulate, simulate_schedule
from faultlore_trainer.training import train
from tests.gateway.support import part
from tests.support import wait_until


def between(run, first, last):
    start, end = iso_times(run.times[[first, last]])
    return "--from", start, "--to", end


def confirm(site, fault, run, first, last):
    with remote(site.url) as gateway:
        request = Confirm(fault=fault, start=int(run.times[first]), end=int(run.times[last]))
        return gateway.ask(request)


def test_an_unseen_fault_becomes_seen_and_a_stretch_counts_once(site):
    run = simulate(400, fault="pipe leak", onset=100)
    publish(site.url, payloads(run))  # confirm must wait for rows that the engine has not reached
    assert "(200 steps)" in site.command("confirm", "Pipe Leak", *between(run, 150, 349)).stdout
    assert "counts once" in confirm(site, "pipe leak", run, 150, 349).message
    assert site.look().knowledge == 1
    assert "(50 steps)" in confirm(site, "pipe leak", run, 140, 389).message
    with pytest.raises(FaultloreError, match="undo 1"):
        confirm(site, "worn bearing", run, 200, 210)
    site.restart()
    assert "counts once" in confirm(site, "pipe leak", run, 150, 349).message
    best = site.feed(simulate(300, fault="pipe leak", seed=1))[-1]["ranking"][0]
    assert (best["fault"], best["seen"]) == ("pipe leak", True)


def test_a_wrong_label_is_corrected_after_the_history_has_gone(site):
    run = simulate(200, fault="pipe leak")
    site.feed(run)
    confirm(site, "worn bearing", run, 100, 199)
    site.restart()
    site.command("undo")
    assert "pipe leak (100 steps)" in confirm(site, "pipe leak", run, 100, 199).message


def test_times_without_a_zone_are_in_the_plants(idle_site, tmp_path):
    reading = {"timezone": "Europe/Berlin"}
    idle_site.export = variant(idle_site.export, tmp_path / "demo-rig", reading=reading)
    site = idle_site.start()
    site.feed(simulate(200))
    done = site.command("confirm", "healthy", "--from=2026-03-02 09:01", "--to=2026-03-02T08:02Z")
    assert "08:01:00Z to 2026-03-02T08:02:00Z was healthy (61 steps)" in done.stdout
    with pytest.raises(FaultloreError, match="clock change"):
        parse_time("2026-10-25 02:30", "Europe/Berlin")
    assert round((parse_time("now", "UTC") - parse_time("2 hours ago", "UTC")) / 6e10) == 120


def test_a_confirmed_false_alarm_is_not_raised_again(site):
    """What looks like a leak is a new branch of the pipe, and it stays open."""
    run = simulate_schedule(
        800, [Injection("pipe leak", 0, 800), Injection("worn bearing", 600, 800)]
    )
    assert site.feed(part(run, 0, 400))[-1]["alarm"]
    confirm(site, "healthy", run, 0, 399)
    assert not any(result["alarm"] for result in site.feed(part(run, 400, 600))[100:])
    assert site.feed(part(run, 600))[-1]["alarm"]


def test_calling_a_known_fault_healthy_brings_a_warning(site):
    run = simulate_schedule(600, [Injection("worn bearing", 200, 600)])
    site.feed(run)
    assert not confirm(site, "healthy", run, 50, 199).warnings
    assert "looks like 'worn bearing'" in confirm(site, "healthy", run, 250, 599).warnings[0]


def test_a_stretch_that_cannot_be_learned_says_why(site):
    run = simulate(100)
    site.feed(run)
    long_ago = "--from", "2001-01-01", "--to", "2001-01-02"
    assert iso_times(run.times)[-1] in site.refusal("confirm", "healthy", *long_ago)
    assert "is after" in site.refusal("confirm", "healthy", *between(run, 9, 1))
    assert "'noon' is neither ISO 8601" in site.refusal(
        "confirm", "healthy", "--from", "noon", "--to", "now"
    )
    with pytest.raises(FaultloreError, match="cannot name a fault"):
        confirm(site, "unknown", run, 0, 99)
    assert site.look().knowledge == 0
    assert "if you meant 'worn bearing'" in confirm(site, "worn baering", run, 0, 99).warnings[0]


def test_past_alarms_outlast_kill_9_and_the_history_outlasts_a_clean_stop(site):
    run = simulate_schedule(1200, [Injection("cavitation", 200, 400, 1.0)])
    site.feed(run)
    wait_until(lambda: any(event["kind"] == "ended" for event in site.heard.json("event")))
    site.look()  # answered after the worker has archived the alarm
    site.restart()
    assert "(150 steps)" in confirm(site, "cavitation", run, 250, 399).message
    calm = simulate(200, start_ns=int(run.times[-1]) + 10**12)
    site.feed(calm)
    site.process.terminate()
    assert site.process.wait(30) == 0
    site.start()
    assert "(100 steps)" in confirm(site, "healthy", calm, 100, 199).message


def test_the_whole_loop_learns_each_lesson_once(site, rig_plant, faultlore, tmp_path):
    """Teach and confirm, pull, retrain with another extractor, deploy, and roll back."""
    run = simulate(300, fault="cavitation", onset=50)
    site.feed(run)
    site.command("teach", rig_plant.with_name("faults-full.csv"), "--yes")
    confirm(site, "cavitation", run, 100, 199)
    site.command("teach", "--rename", "cavitation", "bubbles", "--yes")
    site.command("pull", cwd=tmp_path)
    pulled = read_pulled(folder := tmp_path / "demo-rig-lessons")
    assert pulled.sheet == site.look().sheet and not pulled.retouched
    assert [each.fault for each in pulled.episodes()] == ["bubbles"]
    confirm(site, "bubbles", run, 200, 299)

    plant = shutil.copytree(rig_plant.parent, tmp_path / "plant") / "plant.toml"
    plant.write_text(f'lessons = ["{folder}"]\nignore = ["fluid_temp"]\n{plant.read_text()}')
    retrained = train(plant, tmp_path / "retrained")
    assert "bubbles" in retrained.knowledge.memory.seen
    assert "1 lesson replayed, 3 already" in site.command("deploy", retrained.folder).stdout
    assert "trained into export" in site.refusal("undo", 2)
    assert "teach the correction" in site.refusal("undo", 1, "--force")

    added = train_from(site.export, folder / "plant.toml", tmp_path / "added")
    assert "bubbles" in added.knowledge.memory.seen and added.manifest.lessons == pulled.ids
    assert "4 lessons replayed, 0 already" in site.command("rollback").stdout


def test_a_wrong_label_that_was_trained_in_can_be_kept_out_of_the_next_training(site, tmp_path):
    run = simulate(200, fault="pipe leak")
    site.feed(run)
    confirm(site, "worn bearing", run, 100, 199)
    site.command("pull", "--out", folder := tmp_path / "pulled")
    site.command("deploy", train_from(site.export, folder / "plant.toml", tmp_path / "next").folder)
    assert "--force" in site.refusal("undo")
    assert "acts until you pull again" in site.command("undo", "--force").stderr
    confirm(site, "pipe leak", run, 100, 199)
    site.command("pull", "--out", folder)
    assert [each.fault for each in read_pulled(folder).episodes()] == ["pipe leak"]
    site.command("deploy", site.export)
    assert "has been taken back" in site.command("rollback").stderr


def test_pull_never_overwrites_your_edits_or_another_gateways_lessons(site, tmp_path):
    site.command("pull", "--out", folder := tmp_path / "pulled")
    sheet = folder / "faults.csv"
    sheet.write_text(mine := sheet.read_text() + "mine,1\n")
    assert "teach them first" in site.refusal("pull", "--out", folder)
    assert sheet.read_text() == mine
    assert read_pulled(folder).sheet_over(site.look().sheet).find("mine")
    site.command("teach", sheet, "--yes")
    site.command("pull", "--out", folder)
    assert read_pulled(folder).sheet.find("mine")
    site.state = tmp_path / "fresh state"
    site.restart()
    assert "never had" in site.refusal("pull", "--out", folder)


def test_samples_follow_their_sensors_names_onto_another_grid(rig_export):
    export = Export.open(rig_export)
    steps = episode(export, 0, None)
    samples = Samples.unpack(Samples(Grid.of(export), steps).pack(), "test")
    layout = Layout([Sensor(name="new"), Sensor(name="FLOW")])
    fitted = samples.fitted_to(layout, 2.0)
    flow = steps.values[np.isin(steps.times, fitted.times), export.layout.position("flow")]
    assert np.array_equal(fitted.values[:, 1], flow) and len(fitted) == len(steps) // 2 + 1
    assert (fitted.status[:, 0] == Status.MISSING).all()
    with pytest.raises(FaultloreError, match="apart"):
        samples.fitted_to(layout, 0.1)
    with pytest.raises(FaultloreError, match="none of"):
        samples.fitted_to(Layout([Sensor(name="new")]), 1.0)


@given(st.lists(st.integers(0, 70), max_size=8))
def test_the_history_holds_exactly_the_newest_steps(batches):
    history, total = History(Layout([Sensor(name="x")]), limit=20 * 26), 0
    for count in batches:
        times = np.arange(total, total := total + count)
        status = np.zeros((count, 1), np.uint8)
        history.add(Steps(times, times, times[:, None] / 2, status, np.ones(count, bool)))
    held = history.newest(1000)
    assert held.times.tolist() == list(range(total))[-20:]
    assert np.array_equal(held.values[:, 0], held.times / 2)
