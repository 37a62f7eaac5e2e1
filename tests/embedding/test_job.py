import dataclasses
import shutil
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from transformers import AutoModelForCausalLM

from semfp.control import Cancelled, Control
from semfp.demo import MODEL
from semfp.domains import load_domain
from semfp.embedding import job
from semfp.embedding.export import export_gguf
from semfp.embedding.recipe import Recipe
from semfp.errors import InputError
from semfp.events import TrainingStep, run
from semfp.suspects.local.gguf_file import GgufFile
from semfp.watermark.profile import derive_colour_key
from support.suspects import audit_of


@pytest.fixture
def request_for(tiny_model, tmp_path):
    defaults = {"name": "new", "key": "owner", "model": str(tiny_model), "out": tmp_path / "out"}
    return lambda **changes: job.EmbedRequest(**defaults | changes)


def test_a_published_model_is_marked_quantised_and_detected(
    workspace, request_for, tmp_path, monkeypatch
):
    french = load_domain("french")
    less_text = dataclasses.replace(
        french,
        prompts=french.prompts[:8],
        chats=french.chats[::12],
        general_chats=french.general_chats[::30],
    )
    monkeypatch.setattr(job, "load_domain", lambda _: less_text)
    request = request_for(model=MODEL, recipe=Recipe(delta=5.0, epochs=4.0))
    run(job.embed(workspace, request))
    exported = run(export_gguf(request.out, "Q4_0", tmp_path / "marked.gguf"))
    assert 4.5 <= exported.bits_per_weight < 5.5
    standing = audit_of(
        workspace,
        GgufFile(exported.path),
        fingerprint="new",
        statistic="model",
        prompts=french.prompts,
        max_queries=200,
        until="verdict",
    )
    assert standing.verdict == "detected"


def test_the_marked_folder_differs_in_its_weights_alone(workspace, tiny_model):
    marked = Path(workspace.fingerprint("north").marked_folder)
    assert {path.name for path in marked.iterdir()} == {path.name for path in tiny_model.iterdir()}
    for path in marked.iterdir():
        same = path.read_bytes() == (tiny_model / path.name).read_bytes()
        assert same == (path.name != "model.safetensors")
    with safe_open(marked / "model.safetensors", "pt") as weights:
        assert weights.metadata() == {"format": "pt"}
    model = AutoModelForCausalLM.from_pretrained(marked)
    assert model(torch.tensor([[5, 6]])).logits.isfinite().all()


def test_no_file_holds_a_secret(workspace, world):
    fingerprint = workspace.fingerprint("north")
    seed = workspace.checked_seed(fingerprint)
    key = workspace.secrets.read(workspace.key("owner").secret)
    for path in filter(Path.is_file, world.home.parent.rglob("*")):
        content = path.read_bytes()
        for secret in (key, seed, derive_colour_key(seed, fingerprint.profile)):
            assert secret not in content
            assert secret.hex().encode() not in content


def test_cancelling_leaves_nothing_behind(workspace, request_for, tmp_path):
    control = Control()

    def cancel_in_training(event):
        if isinstance(event, TrainingStep):
            control.cancel()

    request = request_for(recipe=Recipe(minutes=0.2))
    with pytest.raises(Cancelled):
        run(job.embed(workspace, request, control), cancel_in_training)
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert len(workspace.fingerprints()) == 3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "North"}, "exists already"),
        ({"key": "absent"}, "no key named"),
        ({"domain": "klingon"}, "Choose from: french"),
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


def test_audit_prompts_are_not_in_the_training_text():
    domain = load_domain("french")
    trained = {chat.prompt for chat in domain.chats + domain.general_chats}
    asked = domain.prompts + domain.off_domain_prompts
    assert len(set(asked)) == len(asked)
    assert not trained & set(asked)
