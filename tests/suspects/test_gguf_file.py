import json
import shutil

import numpy as np
import pytest
from scipy.special import softmax

from semfp.control import Control
from semfp.embedding.export import export_gguf
from semfp.errors import InputError, SuspectError
from semfp.events import run
from semfp.suspects.interface import Query, Reply
from semfp.suspects.local import chat_template, ggml_devices, gguf_sampler
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.llama import Context, Model, Span
from semfp.suspects.local.llama_child import LlamaChild
from semfp.suspects.local.memory import Memory
from semfp.suspects.local.sampling import Draft
from semfp.suspects.local.serving import AS_ASKED
from support.programs import output_of
from support.suspects import SETTINGS, ask


def converted(tiny_model, tmp_path, template, **tokenizer_settings):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    (folder / "chat_template.jinja").unlink()
    settings = folder / "tokenizer_config.json"
    changes = tokenizer_settings | ({"chat_template": template} if template else {})
    settings.write_text(json.dumps(json.loads(settings.read_text()) | changes))
    return run(export_gguf(folder, "F16", tmp_path / "model.gguf")).path


def test_every_query_gets_its_own_reply_though_slots_are_reused(world):
    replies = ask(GgufFile(world.files["unmarked"]), 80)
    assert [reply.prompt for reply in replies] == [f"Question {n} ?" for n in range(1, 81)]
    assert len({reply.text for reply in replies}) > 70


def test_batching_and_the_shared_opening_do_not_change_what_the_model_sees(
    tiny_model, tmp_path, monkeypatch
):
    template = "<|user|>Réponds en français. {{ messages[0].content }}<|end|><|assistant|>"
    path, seen = converted(tiny_model, tmp_path, template), []
    draw = Draft.draw

    def recording(draft, masses):
        seen.append((draft.query.prompt, list(draft.tokens), masses / masses.sum()))
        return draw(draft, masses)

    monkeypatch.setattr(Draft, "draw", recording)
    queries = [Query(number, "Qui donc ? " * (number**2 % 37), number) for number in range(1, 60)]
    arrivals = gguf_sampler.sample_replies(path, queries, SETTINGS, AS_ASKED, repack=True)
    assert sum(isinstance(each, Reply) for each in arrivals) == len(queries)
    model = Model(path)
    context = Context(model, sequences=1, cells=512, batch_tokens=512, outputs=1)
    for prompt, written, found in seen[::37]:
        context.forget(0)
        (logits,) = context.decode([Span(0, 0, model.prompt_tokens(prompt) + written, 1)])
        assert np.abs(found - softmax(logits / 0.7)).sum() < 0.03


def test_with_no_memory_to_spare_replies_come_one_at_a_time(world, monkeypatch):
    monkeypatch.setattr(Memory, "now", lambda _: Memory(total=10**10, free=0))
    queries = [Query(number, "Pourquoi ?", number) for number in range(1, 9)]
    arrivals = gguf_sampler.sample_replies(
        world.files["north"], queries, SETTINGS, AS_ASKED, repack=True
    )
    assert [each.number for each in arrivals if isinstance(each, Reply)] == list(range(1, 9))


def test_whether_a_model_fits():
    gigabyte = 10**9
    laptop = Memory(total=16 * gigabyte, free=6 * gigabyte, gpu_free=4 * gigabyte)
    assert "fits on the GPU" in laptop.require_room(2 * gigabyte, "small")
    assert "will be slow" in laptop.require_room(12 * gigabyte, "large")
    assert (laptop.gpu_share(2 * gigabyte), laptop.gpu_share(6 * gigabyte)) == (1, 0.5)
    with pytest.raises(InputError, match=r"huge needs about 40\.4 GB"):
        laptop.require_room(40 * gigabyte, "huge")


def test_llama_cpp_reports_its_devices_memory(world):
    Model(world.files["north"], vocabulary_only=True)
    assert ggml_devices.free_bytes(ggml_devices.CPU) > 10**8


def test_a_prompt_that_is_too_long_is_rejected_alone(world):
    replies = ask(GgufFile(world.files["north"]), prompts=["Où ?", "œ " * 5000, "Qui ?"])
    assert [reply.ending == "rejected" for reply in replies] == [False, True, False]


def test_a_split_file_opens_from_any_part(world, tmp_path):
    output_of("llama-gguf-split", "--split-max-tensors", "10", world.files["north"], tmp_path / "m")
    first, second, *_ = sorted(tmp_path.glob("m-*.gguf"))
    assert ask(GgufFile(second)) == ask(GgufFile(world.files["north"]))
    assert second.name in GgufFile(first).describe(Control()).details["SHA-256"]
    second.unlink()
    with pytest.raises(InputError, match=second.name):
        GgufFile(first).describe(Control())


@pytest.mark.parametrize("ending", ["", "<think>\n", "<think>\n\n</think>\n\n"])
def test_a_thinking_model_is_taken_past_its_thinking(ending):
    text = chat_template.opening("… </think> …", lambda _: f"Assistant: {ending}", "")
    assert text == "Assistant: <think>\n\n</think>\n\n"


def test_a_template_that_never_ends_is_stopped(tiny_model, tmp_path):
    loops = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    with pytest.raises(InputError, match="chat template ran for too long"):
        ask(GgufFile(converted(tiny_model, tmp_path, loops)))


def test_tokens_are_drawn_in_proportion():
    masses = np.zeros(700, np.float32)
    masses[[0, 255, 256, 699]] = 1, 2, 3, 4
    draft = Draft(Query(1, "", 0))
    drawn = np.bincount([draft.draw(masses) for _ in range(5000)], minlength=700)
    assert drawn[masses == 0].sum() == 0
    assert drawn / 5000 == pytest.approx(masses / 10, abs=0.025)


@pytest.mark.parametrize("opening", ["", "{{ bos_token }}"])
def test_a_prompt_has_exactly_one_bos(tiny_model, tmp_path, opening):
    template = opening + "{{ messages[0].content }}"
    path = converted(tiny_model, tmp_path, template, bos_token="<|user|>", add_bos_token=True)
    tokens = Model(path).prompt_tokens("Bonjour")
    assert (tokens[0], tokens.count(1)) == (1, 1)


def test_a_file_with_no_template_is_asked_plainly_and_says_so(tiny_model, tmp_path):
    path = converted(tiny_model, tmp_path, None)
    assert "plain completion" in GgufFile(path).describe(Control()).details["Prompt format"]
    assert len(ask(GgufFile(path))) == 1


def test_a_template_cannot_leave_its_sandbox(tiny_model, tmp_path):
    path = converted(tiny_model, tmp_path, "{{ messages.__class__.__mro__[1].__subclasses__() }}")
    with pytest.raises(InputError, match="chat template failed"):
        ask(GgufFile(path))


@pytest.mark.parametrize("kept", [0, 4, 3000, -3000])
def test_a_file_that_was_cut_short_is_explained(world, tmp_path, kept):
    (path := tmp_path / "cut.gguf").write_bytes(world.files["north"].read_bytes()[:kept])
    with pytest.raises((InputError, SuspectError), match=r"cut short|not a GGUF file"):
        ask(GgufFile(path))


@pytest.fixture
def faulty_worker(tmp_path, monkeypatch):
    (tmp_path / "faulty.py").write_text(
        "import os\n"
        "def work(path, signal, repack):\n"
        "    if repack: os.kill(os.getpid(), signal)\n"
        "    yield None\n"
        "    yield 'answered'\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return lambda signal: LlamaChild("faulty:work", tmp_path, signal, control=Control())


def test_an_illegal_instruction_is_retried_without_repacking(faulty_worker):
    with faulty_worker(4) as child:
        assert list(child) == ["answered"]


def test_running_out_of_memory_is_explained(faulty_worker):
    with pytest.raises(SuspectError, match="run out of memory"):
        faulty_worker(9)
