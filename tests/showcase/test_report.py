"""The pages as Chromium shows them."""

import csv
import json
import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from faultlore_edge.cli import dispatch
from faultlore_edge.export import Export
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.demo.rig import (
    SENSORS,
    Injection,
    simulate,
    simulate_schedule,
    write_recording,
)
from faultlore_trainer.report.validation import write_validation_page
from faultlore_trainer.training import train

FAULTS = [
    Injection("worn bearing", 300, 700),
    Injection("clogged strainer", 1200, 1500),
    Injection("throttled valve", 2000, 2200),
]


def report(export, *arguments, out):
    dispatch(["report", str(export), *map(str, arguments), "--out", str(out)])
    return out


def cells(page, table):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    return page.locator(f"{table} tr").evaluate_all(script)


def tiles(page):
    shown = [tile.inner_text().split("\n") for tile in page.locator(".tile").all()]
    return {title: figure for title, figure, *_ in shown}


def chart_texts(page, number):
    return page.locator("svg").nth(number).locator("text").all_text_contents()


def assert_legible(page):
    """No text of a chart is cut off, or lies on another."""
    script = """chart => {
        const box = e => ['left', 'top', 'right', 'bottom'].map(k => e.getBoundingClientRect()[k])
        const level = [...chart.querySelectorAll("text")].filter(t => t.getCTM().b === 0)
        return [box(chart), level.map(t => [t.textContent, ...box(t)])]
    }"""
    for chart in page.locator("svg:visible").all():
        (left, top, right, bottom), texts = chart.evaluate(script)
        for i, (text, x0, y0, x1, y1) in enumerate(texts):
            assert left <= x0 < x1 <= right and top - 2 <= y0 < y1 <= bottom + 2, text
            for other, u0, v0, u1, v1 in texts[:i]:
                assert min(x1, u1) <= max(x0, u0) or min(y1, v1) - 3 <= max(y0, v0), (text, other)


@pytest.fixture
def recording(tmp_path):
    return write_recording(tmp_path / "shift.csv", simulate_schedule(2500, FAULTS))


def test_the_page_agrees_with_score_and_the_labels(
    rig_export, recording, tmp_path, visit, faultlore
):
    # The second fault is labelled as another, and the third not at all.
    (tmp_path / "labels.csv").write_text(
        "file,start,end,fault\nshift.csv,300,699,Worn Bearing\nshift.csv,1200,1499,fouled cooler\n"
    )
    page = visit(report(rig_export, recording, out=tmp_path / "page.html"))
    results = [json.loads(x) for x in faultlore("score", rig_export, recording).stdout.splitlines()]
    began = [now["time"] for before, now in pairwise(results) if now["alarm"] > before["alarm"]]
    episodes = cells(page, "#episode-list")[1:]
    assert [row[1] for row in episodes] == [t.replace("T", " ").rstrip("Z") for t in began]
    assert [(row[3], row[5]) for row in episodes] == [
        ("worn bearing", "as labelled"),
        ("clogged strainer", "labelled fouled cooler"),
        ("throttled valve", "false alarm"),
    ]

    healthy_seconds = sum(result["state"] != "warming_up" for result in results) - 700
    right = sum(result["fault"] == "worn bearing" for result in results[300:700])
    right += sum(result["fault"] == "fouled cooler" for result in results[1200:1500])
    assert tiles(page) == {
        "Alarms": "3",
        "False alarms per day": f"{86400 / healthy_seconds:.3g}",
        "Faults caught": "2 of 2",
        "Named rightly": f"{right / 700:.0%}",
    }
    answers, *rows = cells(page, "#confusion")
    quiet = sum(result["state"] == "healthy" for result in results[:300] + results[700:1200])
    quiet += sum(result["state"] == "healthy" for result in results[1500:])
    assert [row[0] for row in rows] == answers[1:4] == ["healthy", "fouled cooler", "worn bearing"]
    assert rows[0][1] == f"{quiet / healthy_seconds:.0%}"

    assert {"worn bearing", "fouled cooler", "08:10"} <= set(chart_texts(page, 0))
    assert set(SENSORS) <= set(chart_texts(page, 1))
    assert "vibration" in chart_texts(page, 2)
    assert cells(page, "#episode-1 .ranking")[1][0] == "worn bearing"
    assert "✓ runs hot: yes" in page.locator("#episode-1 .attributes").inner_text()
    assert "8 good, 0 fair, 0 poor" in page.content()
    assert_legible(page)
    page.locator("svg a").last.click()
    assert page.url.endswith("#episode-3")


def test_rows_left_open_between_healthy_labels_are_not_judged(
    rig_export, recording, tmp_path, visit
):
    (labels := tmp_path / "known.csv").write_text("file,start,end,fault\nshift.csv,0,250,healthy\n")
    out = report(rig_export, recording, "--labels", labels, "--episodes=0", out=tmp_path / "p.html")
    assert tiles(visit(out)) == {"Alarms": "3", "False alarms per day": "0"}


def test_a_changed_sheet_and_many_files(rig_export, rig_plant, tmp_path, visit):
    new = write_recording(tmp_path / "new.csv", simulate(400, fault="cavitation", onset=100))
    files = [new, *sorted(rig_plant.parent.glob("*-1.csv"))]
    for sheet, diagnosis in (("faults.csv", "unknown"), ("faults-full.csv", "cavitation")):
        options = "--faults", rig_plant.parent / sheet, "--episodes=1"
        page = visit(report(rig_export, *files, *options, out=tmp_path / "page.html"))
        assert cells(page, "#episode-list")[1][1:5:3] == ["new.csv", diagnosis]
    assert {file.name for file in files} <= set(chart_texts(page, 0))
    assert page.locator(".episode").count() == 1
    assert "Alarms per day" in tiles(page)
    assert_legible(page)


def test_bad_sensors_are_graded(rig_export, tmp_path, visit):
    frame = pd.read_csv(write_recording(tmp_path / "bad.csv", simulate(1000)))
    frame.loc[400:, "flow"] = frame.flow[400]
    frame.loc[950:, "speed"] = None
    frame.drop(columns="fluid_temp").to_csv(tmp_path / "bad.csv", index=False)
    page = visit(report(rig_export, tmp_path / "bad.csv", out=tmp_path / "page.html"))
    grades = [(name, grade, text.split(":")[0]) for name, grade, text in cells(page, "#grades")]
    assert grades[1:] == [
        ("flow", "poor", "stuck"),
        ("fluid_temp", "poor", "missing"),
        ("speed", "fair", "missing"),
    ]
    assert "flow is stuck" in page.locator("#episode-1").inner_text()


@pytest.mark.parametrize("rows", [1, 5, 200])
def test_a_short_quiet_recording(rig_export, tmp_path, visit, rows):
    path = write_recording(tmp_path / "quiet.csv", simulate(rows))
    assert (
        "No alarm was raised" in visit(report(rig_export, path, out=tmp_path / "p.html")).content()
    )


def test_names_stay_text(tmp_path, visit):
    sensors = [
        "<script>alert(1)</script>",
        "</text></svg><b id=x>",
        r"$\frac$ {{ 7*7 }}",
        "温度 & co",
    ]
    fault, attribute = '"><img src=x onerror=alert(2)>', "<i id=x>\u202ehot"
    values = np.random.default_rng(0).standard_normal((900, 4))
    values[600:, :3] *= 9
    pd.DataFrame(values, columns=sensors).to_csv(data := tmp_path / "<u id=x>.csv", index=False)
    tables = {
        "labels.csv": [
            ["file", "start", "end", "fault"],
            [data.name, 0, 599, "healthy"],
            [data.name, 600, "", fault],
        ],
        "faults.csv": [["fault", attribute], [fault, "<s id=x>"], ["other", "b"]],
    }
    for name, rows in tables.items():
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    (plant := tmp_path / "plant.toml").write_text(
        'name="<a id=x>"\nlabels="labels.csv"\nfaults="faults.csv"'
    )
    export = train(plant, tmp_path / "export").folder
    backtest = visit(report(export, data, out=tmp_path / "page.html"))
    for page in (backtest, visit(export / "validation.html")):
        assert page.locator("script, img, #x").count() == 0
        text = page.locator("body").text_content()
        assert all(name in text for name in [*sensors, fault, "<a id=x>"])
        assert "\u202e" not in text
    assert set(sensors) <= set(chart_texts(backtest, 1))


def test_hundreds_of_sensors_over_a_year(tmp_path, visit):
    names = [f"site.area-{i // 50}.line-{i % 7}.transmitter-{i:03}.pv" for i in range(200)]
    hours = pd.date_range("2025-01-01", "2026-01-15", freq="2h", name="time")
    frame = pd.DataFrame(np.random.default_rng(0).normal(10, 1, (len(hours), 200)), hours, names)
    frame.iloc[3000:3020, 123] += 30
    frame[:300].reset_index().to_parquet(tmp_path / "healthy.parquet")
    frame[300:].reset_index().to_parquet(year := tmp_path / "year.parquet")
    (plant := tmp_path / "plant.toml").write_text('name = "site"\nhealthy = ["healthy.parquet"]')
    out = report(train(plant, tmp_path / "export").folder, year, out=tmp_path / "page.html")
    page = visit(out)
    assert out.stat().st_size < 2**21
    assert chart_texts(page, 1)[-33].endswith("123.pv")  # the first of 30 rows, before the key
    assert "Jul" in chart_texts(page, 0)
    page.get_by_text("170 more sensors").click()
    assert_legible(page)


def test_waveforms_without_times_or_healthy_data(tmp_path, visit):
    cycles = np.random.default_rng(0).standard_normal((80, 512))
    cycles[40:] *= 10
    np.savez(data := tmp_path / "cycles.npz", shaft=cycles)
    (plant := tmp_path / "plant.toml").write_text('name = "mill"\nlabels = "labels.csv"')
    for first, shown in (("healthy", "shaft, RMS"), ("unbalance", "it only ranks faults")):
        labels = f"file,start,end,fault\ncycles.npz,0,39,{first}\ncycles.npz,40,,rubbing\n"
        (tmp_path / "labels.csv").write_text(labels)
        page = visit(report(train(plant, tmp_path / first).folder, data, out=tmp_path / "p.html"))
        assert shown in page.locator("body").text_content()
        assert {row[0] for row in cells(page, "#confusion")[1:]} == {first, "rubbing"}
        assert "row 40" in chart_texts(page, 0)


def test_the_page_never_replaces_a_recording(rig_export, recording):
    with pytest.raises(FaultloreError, match=r"must end in \.html"):
        report(rig_export, recording, out=recording)


def test_the_validation_page_shows_the_export_and_never_varies(rig_export, tmp_path, visit):
    export = Export.open(shutil.copytree(rig_export, tmp_path / "moved"))
    write_validation_page(export, again := tmp_path / "again.html")
    assert again.read_bytes() == (rig_export / "validation.html").read_bytes()
    page = visit(again)
    assert set(export.manifest.validation.lines()) <= set(page.locator("li").all_inner_texts())
    learned_from = {fault: source for fault, source, _ in cells(page, "#faults")}
    assert learned_from["worn bearing"] == "3 episodes"
    assert learned_from["pipe leak"] == "its description alone"
    assert len(cells(page, "#confusion")) == 1 + len(export.manifest.validation.confusion)
    assert {row[0] for row in cells(page, "#sensors")[1:]} == set(SENSORS)
