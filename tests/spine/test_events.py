import pytest

from faultlore_edge.core.events import Episodes, sentence

WINDOW = 20


def result(fault=None, *, suspect=None, knowledge=0, state=None, ranking=None, scores=(9.0, 1.0)):
    ranking = ranking or [(fault, 0.9, True), ("other", 0.1, True)]
    return {
        "time": None,
        "state": state or ("fault" if fault else "healthy"),
        "alarm": fault is not None,
        "fault": fault,
        "cause": "sensor" if suspect else "process",
        "suspect": suspect,
        "showing": [],
        "ranking": [{"fault": f, "probability": p, "seen": seen} for f, p, seen in ranking],
        "sensors": [{"name": n, "score": s} for n, s in zip(["flow", "temp"], scores, strict=True)],
        "unusable": {},
        "export": "e",
        "knowledge": knowledge,
    }


def announced(*runs):
    episodes = Episodes(WINDOW)
    events = [episodes.observe(step, step["alarm"]) for count, step in runs for _ in range(count)]
    return [(event["kind"], event["fault"]) for event in events if event]


def test_a_steady_fault_is_one_episode():
    events = announced((5, result()), (500, result("leak")), (5, result()))
    assert events == [("began", "leak"), ("ended", "leak")]


def test_a_better_name_soon_after_the_onset_is_announced():
    events = announced((3, result("unknown")), (6, result("leak")))
    assert events == [("began", "unknown"), ("changed", "leak")]


def test_what_a_fading_fault_resembles_is_not():
    events = announced((200, result("leak")), (WINDOW, result("clog")), (1, result()))
    assert events == [("began", "leak"), ("ended", "leak")]


def test_a_lasting_change_is():
    assert announced((200, result("leak")), (2 * WINDOW, result("clog")))[-1] == ("changed", "clog")


def test_a_near_tie_does_not_chatter():
    assert len(announced(*[(30, result("leak")), (30, result("clog"))] * 50)) <= 3


def test_a_lesson_renames_the_episode_promptly():
    events = announced((200, result("unknown")), (6, result("leak", knowledge=1)))
    assert events[-1] == ("changed", "leak")


def test_a_stop_is_no_all_clear():
    episodes = Episodes(WINDOW)
    episodes.observe(result("leak"), True)
    assert "before restarting" in episodes.observe(result(state="off"), False)["message"]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (result("leak"), "Probably leak: inspect for it, starting from the abnormal flow."),
        (result("leak", scores=(1.2, 1.0)), "no single reading stands out"),
        (result("leak", scores=(1.2, 1.0)) | {"showing": ["temp"]}, "the unexpected temp."),
        (result("a", ranking=[("a", 0.5, True), ("b", 0.4, True)]), "Probably a, possibly b"),
        (result("a", ranking=[("a", 1.0, False)]), "by its description alone"),
        (result("unknown"), "matches no description"),
        (result("unknown", suspect="temp"), "Sensor temp is at odds"),
        (result("leak", suspect="temp"), "Either sensor temp"),
    ],
)
def test_the_sentence_says_what_to_do(step, words):
    assert words in sentence(step)
