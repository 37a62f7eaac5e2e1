from itertools import count, islice

import pytest
import torch
from transformers import AutoModelForCausalLM

from semfp.embedding import loop as loop_module
from semfp.embedding.lessons import ELSEWHERE, Entry
from semfp.embedding.recipe import PRESETS, preset
from semfp.embedding.sizing import Batching
from semfp.embedding.student import Student
from semfp.embedding.syllabus import Syllabus, packed
from semfp.errors import SemfpError

FAST = {"layer_learning_rate": 0.02, "head_learning_rate": 0.03, "delta": 4.0, "chats_per_step": 4}


@pytest.fixture
def model(tiny_model):
    return AutoModelForCausalLM.from_pretrained(tiny_model)


def losses(steps):
    return [each.watermark_loss + each.regulariser_loss for each in steps]


@pytest.mark.parametrize("name", PRESETS)
def test_a_run_resumes_to_the_same_losses(classroom, model, name, tmp_path, monkeypatch):
    recipe = preset(name, steps=8, **FAST)
    classroom.study(model, recipe, chats=8)
    unbroken = losses(classroom.assemble(model, recipe)[1].run(tmp_path / "unbroken", None))
    monkeypatch.setattr(loop_module, "_LEAST_S_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop_module, "_TIME_SPENT_SAVING", float("inf"))
    broken = []
    for steps in (3, None):
        broken += losses(islice(classroom.assemble(model, recipe)[1].run(tmp_path, None), steps))
    assert broken == pytest.approx(unbroken, rel=1e-5)
    assert [path.name for path in tmp_path.glob("step-*")] == ["step-8"]


def test_training_winds_down_at_its_target(classroom, model, tmp_path):
    recipe = preset("default", steps=2000, target_strength=0.05, **FAST)
    classroom.study(model, recipe, chats=24)
    _, loop = classroom.assemble(model, recipe)
    steps = list(loop.run(tmp_path, None))
    assert len(steps) < 200
    assert steps[-1].fraction_done == 1
    assert loop.strengths()[0] >= 0.05


def test_running_out_of_memory_costs_only_time(classroom, model, tmp_path, monkeypatch):
    recipe = preset("full", steps=3, max_tokens=100, **FAST)
    classroom.study(model, recipe, chats=8)
    roomy = losses(classroom.assemble(model, recipe)[1].run(tmp_path / "roomy", None))
    forward, calls = Student.forward, count()

    def cramped(student, objective, lessons, scale):
        if len(lessons) > 1 or next(calls) == 2:  # The second strikes in the middle of a step.
            raise torch.OutOfMemoryError
        return forward(student, objective, lessons, scale)

    monkeypatch.setattr(Student, "forward", cramped)
    tight = losses(classroom.assemble(model, recipe)[1].run(tmp_path / "tight", None))
    assert tight == pytest.approx(roomy, rel=1e-3)
    calls = count()
    with pytest.raises(SemfpError, match="ran out of memory"):
        list(classroom.assemble(model, recipe, Batching(100, True))[1].run(tmp_path / "no", None))


def test_the_mix_is_kept_and_held_out_text_is_never_taught(classroom, model):
    recipe = preset("default", domain_share=0.6, chats_per_step=5)
    classroom.study(model, recipe, chats=16)
    syllabus = Syllabus(classroom.lessons, 1, recipe)
    batches = [syllabus.batch(step) for step in range(20)]
    assert {sum(each.domain == ELSEWHERE for each in batch) for batch in batches} == {2}
    taught = {each for batch in batches for each in batch}
    assert taught == set(classroom.lessons.entries) - {
        *syllabus.held_out[0],
        *syllabus.held_out[-1],
    }


@pytest.mark.parametrize("processes", [1, 2, 8])
def test_packs_fit_and_go_round_evenly(processes):
    entries = [Entry(0, at, 0, tokens, 1) for at, tokens in enumerate([900, 300, 280, 40, 500, 90])]
    packs = packed(entries, 600, processes)
    assert len(packs) % processes == 0
    assert sorted(each.number for pack in packs for each in pack) == list(range(6))
    assert all(len(pack) == 1 or sum(each.tokens for each in pack) <= 600 for pack in packs)
