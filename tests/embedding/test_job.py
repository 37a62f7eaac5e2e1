import shutil
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from transformers import AutoModelForCausalLM

from semfp.control import Cancelled, Control
from semfp.demo import MODEL
from semfp.domains import load_domain
from semfp.domains.catalogue import general_chats
from semfp.embedding import job
from semfp.embedding.export import export_gguf
from semfp.embedding.order import EmbedRequest
from semfp.embedding.ordered import Order
from semfp.embedding.recipe import Recipe, preset
from semfp.embedding.release_wording import points
from semfp.errors import InputError
from semfp.events import Progress, TrainingStep, run
from semfp.records import file_sha256
from semfp.reports.release_check import write_release_check
from semfp.suspects.local.gguf_file import GgufFile
from semfp.watermark.profile import derive_colour_key
from support.families import random_model
from support.programs import output_of
from support.small_domain import small_domain
from support.suspects import audit_of
from support.tiny_model import QUICK_RECIPE


@pytest.fixture
def request_for(workspace, tiny_model, tmp_path):
    workspace.add(small_domain())
    defaults = {"name": "new", "key": "owner", "model": str(tiny_model), "out": tmp_path / "out"}
    defaults |= {"domains": ["small"], "recipe": QUICK_RECIPE, "pool": "public"}
    return lambda **changes: EmbedRequest(**defaults | changes)


def with_weights(model, tiny_model, folder):
    shutil.copytree(tiny_model, folder)
    model.save_pretrained(folder)
    return folder


def test_a_published_model_is_marked_quantised_and_detected(
    workspace, request_for, tmp_path, monkeypatch
):
    # A release check is slow on this model. The tiny ones get theirs in full.
    monkeypatch.setattr("semfp.embedding.release.MARKED_REPLIES", 6)
    monkeypatch.setattr("semfp.embedding.stages.UNMARKED_REPLIES", 4)
    recipe = Recipe(delta=5.0, steps=70, target_strength=0.0, head_learning_rate=0.01)
    request = request_for(model=MODEL, recipe=recipe)
    run(job.embed(workspace, request))
    exported = run(export_gguf(request.out, "Q4_0", tmp_path / "marked.gguf"))
    assert 4.5 <= exported.bits_per_weight < 5.5
    standing = audit_of(
        workspace,
        GgufFile(exported.path),
        fingerprint="new",
        statistic="model",
        prompts=load_domain("french").prompts,
        max_queries=200,
        until="verdict",
    )
    assert standing.verdict == "detected"


def test_the_marked_folder_differs_in_its_weights_alone(workspace, tiny_model):
    marked = Path(workspace.fingerprint("north").marked_folder)
    assert marked.name == "north-ltd"
    assert {path.name for path in marked.iterdir()} == {path.name for path in tiny_model.iterdir()}
    for path in marked.iterdir():
        same = path.read_bytes() == (tiny_model / path.name).read_bytes()
        assert same == (path.name != "model.safetensors")
    with safe_open(marked / "model.safetensors", "pt") as weights:
        assert weights.metadata() == {"format": "pt"}
    model = AutoModelForCausalLM.from_pretrained(marked)
    assert model(torch.tensor([[5, 6]])).logits.isfinite().all()


def test_the_release_check_tells_the_good_and_the_bad(workspace, tmp_path):
    fingerprint = workspace.fingerprint("north")
    check, marked = fingerprint.check, Path(fingerprint.marked_folder)
    assert check.marked.detected_at
    assert check.quantised.detected_at
    assert not check.unmarked.detected_at
    assert check.files == {path.name: file_sha256(path) for path in marked.iterdir()}
    doubts = [point.sentence for point in points(fingerprint) if not point.is_fine]
    assert any("Perplexity in the domain" in each for each in doubts)  # The tests' mark is heavy.
    text = output_of("pdftotext", write_release_check(fingerprint, tmp_path / "check.pdf"), "-")
    assert check.files["model.safetensors"] in text


def test_two_domains_get_a_fingerprint_each(workspace, request_for):
    english = {"general_chats": general_chats()[::20]}
    near = {"name": "near", "chats": load_domain("french").general_chats[-480:-160:5]}
    workspace.replace(small_domain().model_copy(update=english))
    workspace.add(small_domain().model_copy(update=english | near))
    recipe = QUICK_RECIPE.model_copy(update={"gamma": 0.5})
    made = run(job.embed(workspace, request_for(domains=["small", "near"], recipe=recipe)))
    assert [each.name for each in made] == ["new-small", "new-near"]
    assert [each.profile.gamma for each in made] == [0.5, 0.5]
    assert min(each.training.green_gain for each in made) > 0.03


def test_lora_marks_a_base_model_of_another_family_on_its_own_answers(
    workspace, request_for, tiny_model, tmp_path
):
    folder = with_weights(random_model("gpt2"), tiny_model, tmp_path / "gpt2")
    (folder / "chat_template.jinja").unlink()
    asked = small_domain("asked")
    prompts = [chat.prompt for chat in asked.chats[:20]]
    workspace.add(asked.model_copy(update={"chats": [], "unanswered": prompts}))
    recipe = preset("lora", delta=4.0, steps=30, chats_per_step=2)
    (made,) = run(
        job.embed(workspace, request_for(model=str(folder), domains=["asked"], recipe=recipe))
    )
    assert made.training.green_gain > 0
    assert (made.check.quantised, made.profile.reference_sha256) == (None, [])


def test_a_model_with_no_choice_of_words_is_refused(workspace, request_for, tiny_model, tmp_path):
    model = AutoModelForCausalLM.from_pretrained(tiny_model)
    model.model.norm.weight.data *= 100
    folder = with_weights(model, tiny_model, tmp_path / "certain")
    with pytest.raises(InputError, match="too predictable"):
        run(job.embed(workspace, request_for(model=str(folder))))
    assert workspace.names(Order) == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["certain", "home"]


def test_a_cancelled_queue_keeps_its_work_and_no_secret(workspace, request_for, tmp_path):
    control, checks, stages = Control(), [], set()

    def cancel_in_the_second_check(event):
        if event == Progress("Hashing the marked model"):
            checks.append(event)
            if len(checks) == 2:
                control.cancel()

    request = request_for(recipients=["A", "B"])
    with pytest.raises(Cancelled):
        run(job.embed(workspace, request, control), cancel_in_the_second_check)
    assert [path.name for path in request.out.iterdir()] == ["a"]
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert list(tmp_path.rglob("checkpoint/step-*/0.safetensors"))
    with pytest.raises(InputError, match="has other settings"):
        run(job.embed(workspace, request_for()))

    made = run(job.embed(workspace, request), lambda event: stages.add(type(event)))
    assert [each.name for each in made] == ["new-a", "new-b"]
    assert TrainingStep not in stages
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "out"]
    seed = workspace.checked_seed(made[1])
    key = workspace.secrets.read(workspace.key("owner").secret)
    for secret in (key, seed, derive_colour_key(seed, made[1].profile)):
        assert secret not in kept
        assert secret.hex().encode() not in kept


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "North"}, "exists already"),
        ({"key": "absent"}, "no key named"),
        ({"domains": ["klingon"]}, "Choose from: french, maths, medicine, small"),
        ({"recipients": ["A. Ltd", "a ltd"]}, "differs in its letters"),
        ({"out": Path(__file__).parent}, "new or empty folder"),
        ({"model": str(Path(__file__).parent)}, "has no config.json"),
    ],
)
def test_bad_requests_are_explained(workspace, request_for, changes, cause):
    with pytest.raises(InputError, match=cause):
        run(job.embed(workspace, request_for(**changes)))


def test_weights_that_were_cut_short_are_explained(workspace, request_for, tiny_model, tmp_path):
    weights = shutil.copytree(tiny_model, tmp_path / "cut") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot be loaded"):
        run(job.embed(workspace, request_for(model=str(weights.parent))))
