"""The BDMAFF code against the paper's equations, written out here as they are printed."""

import math

import numpy as np
import pytest
import torch

from faultlore_edge.core.bdmaff import OneHot, adapted
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.memory import Memory
from faultlore_schemas.sheet import Description, FaultSheet
from faultlore_trainer.bdmaff.generative import GenerativeModel, gradient_penalty, prototype_loss
from faultlore_trainer.bdmaff.networks import AttributeLoss
from faultlore_trainer.bdmaff.prototypes import head_start_for, new_prototypes
from faultlore_trainer.bdmaff.scaling import LEAST_RELEVANCE, relevance

SHEET = FaultSheet(
    attributes=("hot", "place"),
    faults=(
        Description(name="f", cells={"hot": "1", "place": "inlet"}),
        Description(name="g", cells={"hot": "0", "place": "outlet"}),
        Description(name="h", cells={"place": "seal"}),
    ),
)
CODING = OneHot(Descriptions(SHEET, "fgh"))


def equations_9_to_11(w, p, x, z):
    v = p @ x.T @ np.linalg.pinv(np.eye(len(x)) + x @ p @ x.T)
    p = p - v @ x @ p
    return w + p @ x.T @ (z - x @ w)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_flag_is_coded_as_yes_and_no():
    assert CODING.groups == [[0, 4], [1, 2, 3]]
    assert CODING.of("fgh").tolist() == [[1, 1, 0, 0, 0], [0, 0, 1, 0, 1], [0.5, 0, 0, 1, 0.5]]


def test_adapting_is_equations_9_to_11(rng):
    p, w = Memory.fit(6, [("f", rng.normal(size=(9, 6)))]).P, rng.normal(size=(6, 5))
    features, rows = rng.normal(size=(3, 4, 6)), CODING.of("fgh")
    x, z = np.vstack(features), np.repeat(rows, 4, axis=0)
    faults = list(zip(features, rows, strict=True))
    assert adapted(w, p, faults) == pytest.approx(equations_9_to_11(w, p, x, z))
    twice = equations_9_to_11(w, p, np.vstack([x, x]), np.vstack([z, z]))
    assert adapted(w, p, faults, worth=2) == pytest.approx(twice)


def test_a_head_start_carries_pretrained_prototypes_through_equation_11(rng):
    memory, pretrained = Memory.fit(6, [("f", rng.normal(size=(9, 6)))]), rng.normal(size=(6, 5))
    stored = CODING.stored(head_start_for(pretrained, memory, CODING.of("f")))
    x = rng.normal(size=(7, 6))
    later = memory.learn("g", x)
    head_start = CODING.head_start(stored, {i: i for i in range(4)})
    expected = equations_9_to_11(pretrained, memory.P, x, CODING.of("g"))
    assert later.weights(CODING.of("fg")) + later.P @ head_start == pytest.approx(expected)


def test_the_attribute_loss_is_a_softmax_for_each_attribute_and_skips_blanks():
    loss = AttributeLoss(CODING.groups, CODING.of("fgh"))
    logits = torch.tensor([[3.0, 2.0, 1.0, 5.0, 1.0]]).log()
    assert loss(logits, torch.tensor([0])).item() == pytest.approx(-math.log(3 / 4 * 2 / 8))
    assert loss(logits, torch.tensor([2])).item() == pytest.approx(-math.log(5 / 8))


def test_the_gradient_penalty_counts_the_slope_along_features_only():
    critic = torch.nn.Linear(3, 1)
    critic.weight.data = torch.tensor([[3.0, 4.0, 100.0]])
    assert gradient_penalty(critic, torch.ones(2, 2), torch.ones(2, 1)).item() == (5 - 1) ** 2


def test_the_prototype_loss_counts_only_distance_past_the_limit():
    generated = torch.tensor([[3.0, 4.0], [0.3, 0.4]])
    assert prototype_loss(generated, torch.zeros(2, 2), limit=1).item() == (4 + 0) / 2


def test_equation_12_learns_the_new_attribute_and_no_other(rng):
    faults = np.repeat([0, 1, 2], 30)
    features = 3 * np.eye(3)[faults] + rng.normal(scale=0.3, size=(90, 3))
    loss = AttributeLoss(CODING.groups[1:], CODING.of("fgh"))
    prototypes = new_prototypes(features, faults, loss, torch.Generator())
    assert ((features @ prototypes)[:, 1:4].argmax(axis=1) == faults).all()
    assert not prototypes[:, CODING.groups[0]].any()


def test_a_generator_given_more_columns_resumes_where_it_stopped():
    old, new = (GenerativeModel(n, torch.Generator().manual_seed(n)) for n in (2, 3))
    new.resume(old.arrays(), {0: 0, 1: 2})
    noise = [0.5] * 32
    before = old.generator(torch.tensor([*noise, 1, -1]))
    assert torch.allclose(new.generator(torch.tensor([*noise, 1, 7, -1])), before, atol=1e-6)


def test_an_input_counts_by_its_variance_between_faults():
    # The first input varies by 2 within a fault and 20/3 in all. Then noise, a constant and a gap.
    one = np.array([[0, 0, 7, np.nan], [2, 2, 7, np.nan]])
    other = np.array([[4, 2, 7, np.nan], [6, 0, 7, np.nan]])
    assert relevance([one[:0], one, other]) == pytest.approx([0.7, LEAST_RELEVANCE, 1, 1])
    assert relevance([one[:1], other[:1]]).tolist() == [1] * 4
