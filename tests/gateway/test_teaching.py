from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest

from benchmarks.gateway_rig import describing, remote
from faultlore_edge.learning.planning import omissions, planned_edit
from faultlore_edge.learning.teaching import edited
from faultlore_edge.sheets import read_sheet, write_sheet
from faultlore_schemas.commands import Teach
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import RowEdit, SheetEdit
from faultlore_schemas.sheet import Description, FaultSheet
from faultlore_trainer.demo.rig import simulate
from tests.gateway.support import part, scored

KNOWN = FaultSheet(
    attributes=("where", "loud"),
    faults=(
        Description(name="leak", cells={"where": "pipe", "loud": "0"}),
        Description(name="wear", cells={"where": "pump", "loud": "1"}),
    ),
)


def rows(sheet):
    return {row.name: row.cells for row in sheet.faults if not row.retired}


def test_a_taught_gateway_ranks_as_score_does_even_after_kill_9(site, rig_plant, tmp_path):
    run = simulate(400, fault="cavitation", onset=50)
    sheet = rig_plant.with_name("faults-full.csv")
    expected = scored(site.export, run, tmp_path, sheet)[0]
    site.feed(part(run, 0, 200))
    done = site.command("teach", sheet, "--yes")
    assert "+ fault cavitation" in done.stdout and "lesson 1" in done.stdout
    site.status(lambda status: status["knowledge"] == 1)
    rankings = [result["ranking"] for result in site.feed(part(run, 200))]
    assert rankings == [result["ranking"] for result in expected[200:]]
    site.restart()
    assert site.feed(run) == expected


def test_teach_asks_first_and_undo_takes_it_back(site, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Fault", "Shakes", "colour"])
    book.active.append(["loose\x9b2Jfoot", "yes", "red"])
    book.save(sheet := tmp_path / "sheet.xlsx")
    before = site.look().sheet
    assert "--yes" in site.refusal("teach", sheet, input="")
    assert "nothing was pushed" in site.refusal("teach", sheet, input="n\n")
    assert site.look().knowledge == 0
    done = site.command("teach", sheet, input="y\n")
    assert "the gateway keeps" in done.stderr and "\x9b" not in done.stdout + done.stderr
    assert rows(site.look().sheet) == rows(before) | {
        "loose\x9b2Jfoot": {"shakes": "1", "colour": "red"}
    }
    assert "nothing to change" in site.command("teach", sheet, input="").stdout
    assert "took back lesson 1" in site.command("undo").stdout
    assert (site.look().sheet, site.look().knowledge) == (before, 2)
    assert "no lesson" in site.refusal("undo")
    first, second = site.command("history").stdout.splitlines()
    assert "trainer" in first and "lesson 1 (undone): added attributes colour" in first
    assert "undo" in second


def test_a_renamed_fault_keeps_its_data_and_a_retired_one_is_not_ranked(site, tmp_path):
    run = simulate(150, fault="worn bearing")
    best = scored(site.export, run, tmp_path)[0][-1]["ranking"][0]
    site.command("teach", "--rename", best["fault"], "new name", "--yes")
    assert site.feed(part(run, 0, 150))[-1]["ranking"][0] == best | {"fault": "new name"}
    site.command("teach", "--retire", "new name", "--yes")
    later = simulate(110, fault="worn bearing", start_ns=int(run.times[-1]) + 10**9)
    assert "new name" not in [
        entry["fault"] for entry in site.feed(part(later, 0, 100))[-1]["ranking"]
    ]
    assert "new name" in site.look().seen
    (sheet := tmp_path / "sheet.csv").write_text("fault\nnew name\n")
    assert "has retired new name" in site.command("teach", sheet).stderr
    assert "restored new name" in site.command("teach", "--restore", "new name", "--yes").stdout
    assert site.feed(part(later, 100))[-1]["ranking"][0]["fault"] == "new name"


def test_a_push_is_all_or_nothing_and_two_at_once_conflict(site):
    with remote(site.url) as first, remote(site.url) as second:
        digest = first.look().sheet_digest
        half_bad = SheetEdit(rows=(RowEdit(name="fine"), RowEdit(name="Healthy")))
        with pytest.raises(FaultloreError, match="cannot name a fault"):
            first.ask(Teach(edit=half_bad, sheet_digest=digest))
        mine, theirs = describing(first, "mine"), describing(second, "theirs")
        second.ask(theirs)
        with pytest.raises(FaultloreError, match="conflict"):
            first.ask(mine)
    assert set(rows(site.look().sheet)) & {"fine", "mine", "theirs"} == {"theirs"}


def test_a_sheet_larger_than_any_packet_is_taught_while_no_sample_drops(site, tmp_path):
    names = [f"attribute {number}" for number in range(30)]
    faults = [
        Description(name=f"f{i}", cells={n: str(i >> bit & 1) for bit, n in enumerate(names)})
        for i in range(300)
    ]
    write_sheet(FaultSheet(attributes=tuple(names), faults=tuple(faults)), tmp_path / "big.csv")
    run = simulate(1500)
    with ThreadPoolExecutor(1) as pool:
        teaching = pool.submit(site.command, "teach", tmp_path / "big.csv", "--yes")
        results = [r for at in range(0, 1500, 50) for r in site.feed(part(run, at, at + 50))]
        teaching.result()
    expected = scored(site.export, run, tmp_path)[0]
    assert [(r["time"], r["sensors"]) for r in results] == [
        (r["time"], r["sensors"]) for r in expected
    ]
    assert len(site.look().sheet.faults) == 306
    assert max(len(message.payload) for message in site.heard.messages) < 64_000


@pytest.mark.parametrize(
    ("renames", "retired", "expected"),
    [
        ([("LEAK", "drip")], [], {"drip": {"where": "pipe", "loud": "0"}}),
        ([("where", "site")], [], {"leak": {"site": "pipe", "loud": "0"}}),
        ([("where=pipe", "hose")], [], {"leak": {"where": "hose", "loud": "0"}}),
        ([("where", "site"), ("where=pipe", "hose")], [], {"leak": {"site": "hose", "loud": "0"}}),
        ([], ["loud"], {"leak": {"where": "pipe"}}),
        ([], ["where=pipe"], {"leak": {"loud": "0"}}),
        ([], ["leak"], {}),
    ],
)
@pytest.mark.parametrize("sheet", [FaultSheet(), KNOWN], ids=["alone", "with the old sheet"])
def test_renaming_and_retiring(sheet, renames, retired, expected):
    after = rows(edited(KNOWN, planned_edit(KNOWN, sheet, renames, retired)))
    assert after.pop("wear") and after == expected


def test_a_name_must_be_known_and_mean_one_thing():
    both = edited(KNOWN, SheetEdit(added_attributes=("leak",)))
    with pytest.raises(FaultloreError, match=r"knows no fault.*did you mean 'leak'"):
        planned_edit(both, FaultSheet(), retired=["lek"])
    with pytest.raises(FaultloreError, match="names two things"):
        planned_edit(both, FaultSheet(), retired=["leak"])
    assert planned_edit(both, FaultSheet(), retired=["column:leak"]).retired_attributes == ("leak",)


def test_an_attribute_cannot_take_a_name_that_sheets_reserve():
    with pytest.raises(FaultloreError, match="reserve"):
        planned_edit(KNOWN, FaultSheet(), [("loud", "Signs")])


def test_a_short_sheet_keeps_the_values_of_a_choice_that_it_would_read_as_a_flag(tmp_path):
    (path := tmp_path / "sheet.csv").write_text("fault,noise,axis\na,no,x\nb,slight,y\nc,yes,z\n")
    known = read_sheet(path)
    path.write_text("fault,noise,axis\nd,no,y\n")
    after = edited(known, planned_edit(known, read_sheet(path)))
    assert rows(after)["d"] == {"noise": "no", "axis": "y"}


def test_a_row_that_only_changed_its_name_is_pointed_out():
    sheet = edited(KNOWN, SheetEdit(renamed_faults={"leak": "drip"}))
    kept, hint = omissions(KNOWN, sheet, planned_edit(KNOWN, sheet))
    assert "lacks leak" in kept and "--rename 'leak' 'drip'" in hint


def test_too_many_faults_are_refused():
    sheet = FaultSheet(faults=tuple(Description(name=f"f{i}") for i in range(2001)))
    with pytest.raises(FaultloreError, match="2000"):
        planned_edit(KNOWN, sheet)
