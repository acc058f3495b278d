"""plant.toml and the labels, against the recordings that they name."""

from datetime import UTC, datetime, timedelta

import pytest

from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.sheet import Description, FaultSheet
from faultlore_trainer.recordings.plant_data import Stretch, load_plant
from tests.files.samples import text, wide, workbook

START = datetime(2026, 4, 3, tzinfo=UTC)
ROWS = [(START + timedelta(hours=i), i) for i in range(48)]
HEADER = "file,start,end,fault\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/run.csv").write_text(text([("time", "flow"), *ROWS]))

    def load(labels="", extra="", header=HEADER, known=None):
        (tmp_path / "labels.csv").write_text(header + labels)
        (tmp_path / "plant.toml").write_text(f'name = "p"\nlabels = "labels.csv"\n{extra}')
        return load_plant(tmp_path / "plant.toml", known)

    return load


@pytest.mark.parametrize(
    "label",
    [
        "data/run.csv,10,23,leak",
        "data/run.csv,10.0,2.3e+01,leak",
        r" Data\RUN.csv , 10 , 23 , leak ",
        "data/*.csv,10,23,leak",
        "data/run.csv,2026-04-03T10:00:00Z,2026-04-03T23:00:00Z,leak",
        "data/run.csv,2026-04-03 11:30+02:00,23,leak",
        "data/run.csv,03.04.2026 10:00,03.04.2026,leak",
        "data/run.csv,03/04/2026 10:00,03/04/2026 23:59,leak",
        "data/run.csv,4/3/2026 10:00 AM,4/3/2026 11:00 PM,leak",
        "data/run.csv,10,20,leak\ndata/run.csv,15,23,leak",
    ],
)
def test_ways_to_say_the_same_stretch(load, label):
    assert load(label).sources[0].stretches == [Stretch("leak", 10, 24)]


def test_times_without_a_zone_are_in_the_plants(load):
    data = load("data/run.csv,2026-04-03 12:00,,leak", '[files]\ntimezone = "Europe/Berlin"')
    assert data.sources[0].stretches == [Stretch("leak", 10, 48)]


def test_labels_in_a_workbook_keep_midnight(load, tmp_path):
    load()
    rows = [
        ["File", "Start", "End", "Fault"],
        ["data/run.csv", datetime(2026, 4, 3, 10), datetime(2026, 4, 4), "leak"],
    ]
    workbook(tmp_path / "labels.xlsx", a=rows)
    (tmp_path / "plant.toml").write_text('name = "p"\nlabels = "labels.xlsx"')
    assert load_plant(tmp_path / "plant.toml").sources[0].stretches == [Stretch("leak", 10, 25)]


@pytest.mark.parametrize(
    ("labels", "extra"),
    [("data/run.csv,,,Healthy\n", ""), ("", 'healthy = ["data/*.csv", "*.csv"]')],
)
def test_a_fault_outranks_health(load, labels, extra):
    data = load("data/run.csv,20,29,wear\ndata/run.csv,10,20,leak\n" + labels, extra)
    expected = [("healthy", 0, 10), ("leak", 10, 20), ("wear", 20, 30), ("healthy", 30, 48)]
    assert [source.stretches for source in data.sources] == [[Stretch(*x) for x in expected]]


def test_faults_take_the_sheets_spelling_or_get_a_blank_row(load, tmp_path, caplog):
    (tmp_path / "faults.csv").write_text("fault,x\nPipe leak,1\nbearing wear,0\n")
    labels = "data/run.csv,0,5,pipe  LEAK\ndata/run.csv,6,9,baering wear\ndata/run.csv,10,,old"
    known = FaultSheet(faults=(Description(name="Old"),))
    data = load(labels, 'faults = "faults.csv"', known=known)
    assert data.seen == {"Pipe leak", "baering wear", "Old"}
    assert data.sheet.find("baering wear").cells == {}
    assert [record.getMessage().split(": ")[-1] for record in caplog.records] == [
        "has no row for the labelled fault 'baering wear'; is it 'bearing wear'?"
    ]


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ("data/gone.csv,,,leak", "line 2: no file 'data/gone.csv'"),
        ("data/run.csv,,,", "line 2: the fault column is blank"),
        ("data/run.csv,,,unknown", "is reserved"),
        ("data/run.csv,-1,,leak", "the start, '-1', is neither"),
        ("data/run.csv,,1.000,leak", "the end, '1.000', is neither"),
        ("data/run.csv,9,5,leak", "no row from 9 to 5; it has rows 0 to 47"),
        ("data/run.csv,48,,leak", "no row from 48 to its end"),
        ("data/run.csv,,1775210400,leak", "would be a row number"),
        ("data/run.csv,2026-05-01,,leak", "from 2026-04-03T00:00:00Z to 2026-04-04T23:00:00Z"),
        ("data/run.csv,,10:00,leak", "needs a date"),
        ("data/run.csv,2026-04-31,,leak", "line 2: '2026-04-31' is not a time"),
        ("data/run.csv,03/04/2026 10:00,,leak", "line 2: .*ambiguous; set date_order"),
        ("data/run.csv,0,9,leak\ndata/run.csv,5,20,wear", "line 3: overlaps 'leak' on line 2"),
    ],
)
def test_bad_labels(load, label, cause):
    with pytest.raises(FaultloreError, match=f"labels.csv.*{cause}"):
        load(label)


def test_a_misnamed_column_is_not_taken_for_a_blank_one(load):
    with pytest.raises(FaultloreError, match="line 1: needs the column 'start', 'end'"):
        load("data/run.csv,3,4,leak", header="file,from,to,fault\n")
    assert load("data/run.csv,leak", header="file,fault\n").sources[0].stretches == [
        Stretch("leak", 0, 48)
    ]


def test_row_numbers_are_refused_where_they_could_mean_two_things(load, tmp_path):
    (tmp_path / "data/run.csv").write_text(text([("time", "flow"), *ROWS[::-1]]))
    with pytest.raises(FaultloreError, match=r"row 10 is ambiguous.*as time stamps"):
        load("data/run.csv,10,23,leak")
    assert load("data/run.csv,,2026-04-03,leak").sources[0].stretches == [Stretch("leak", 0, 24)]


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ('healthy = ["june*.csv"]', r"healthy: no file 'june\*.csv'"),
        ('faults = "gone.csv"', "faults: no file 'gone.csv'"),
        ('[files]\ntimezone = "Berlin"', "files.timezone: 'Berlin' is not a time zone"),
        ('[files]\nencoding = "ansi?"', "files.encoding"),
        ("[files]\ndecimals = 1", "files.decimals: unknown key"),
    ],
)
def test_bad_plant_files(load, extra, cause):
    with pytest.raises(FaultloreError, match=f"plant.toml: {cause}"):
        load(extra=extra)


def test_settings_as_people_type_them(tmp_path):
    (tmp_path / "run.csv").write_text(wide())
    path = tmp_path / "plant.toml"
    path.write_text('name = "p"\nhealthy = "run.csv"\nignore = "temp"\n[files]\ntimezone = "utc"')
    assert load_plant(path).sources[0].recording.sensors == ("flow", "speed")
