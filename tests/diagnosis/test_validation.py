from faultlore_trainer.training_set import Episode
from tests.diagnosis.support import Trained, run, sheet

SEEN = ("a", "b", "c", "ab", "bc", "ac")


def test_a_plain_plant_is_trusted_and_an_attribute_without_examples_is_named():
    found = Trained(sheet(*SEEN, "d"), SEEN).validation
    assert min(found.seen_accuracy, found.unseen_accuracy) > 0.85
    assert found.confused == ()
    assert found.unlearned == ("d", "e")
    assert "Attributes not learned: d, e." in found.lines()
    assert found.recorded_once == tuple(sorted(SEEN))


def test_seen_faults_that_look_alike_are_named_with_the_attribute_between_them():
    episodes = [Episode(x, run(x[0], seed=i)) for i, x in enumerate(("a", "ad", "b", "bd") * 3)]
    found = Trained(sheet("a", "ad", "b", "bd"), episodes).validation
    assert found.confused == (("a", "ad"), ("b", "bd"))
    assert "Cannot be told apart: a / ad, b / bd." in found.lines()
    assert "d" in found.unlearned
    assert "a" not in found.unlearned
    assert found.seen_accuracy < 0.75
    assert found.recorded_once == ()


def test_unseen_faults_that_differ_only_in_an_untaught_attribute_are_named():
    assert Trained(sheet(*SEEN, "abcd", "abce"), SEEN).validation.confused == (("abcd", "abce"),)


def test_descriptions_that_say_nothing_of_the_data_get_a_low_estimate():
    episodes = [Episode(name, run(moved)) for name, moved in zip(SEEN, "abcdef", strict=True)]
    found = Trained(sheet(*SEEN), episodes).validation
    assert found.seen_accuracy > 0.85
    assert found.unseen_accuracy < 0.7


def test_two_faults_give_no_estimate_for_unseen_ones():
    found = Trained(sheet("a", "b"), "ab").validation
    assert found.unseen_accuracy is None
    assert any("3 described faults with labelled data" in line for line in found.lines())
