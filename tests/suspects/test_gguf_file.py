import json
import shutil

import numpy as np
import pytest

from semfp.control import Control
from semfp.embedding.export import export_gguf
from semfp.errors import InputError, SuspectError
from semfp.events import run
from semfp.suspects.gguf_file import GgufFile
from semfp.suspects.gguf_sampler import _draw
from semfp.suspects.interface import Query, Reply
from semfp.suspects.llama import Model
from semfp.suspects.llama_child import LlamaChild
from semfp.watermark.profile import RequestSettings

SETTINGS = RequestSettings(max_tokens=30, temperature_percent=70)


def ask(path, seeds):
    queries = [Query(number, f"Question {number} ?", seed) for number, seed in enumerate(seeds, 1)]
    arrivals = GgufFile(path).answer(queries, SETTINGS, Control())
    return sorted((each for each in arrivals if isinstance(each, Reply)), key=lambda r: r.number)


def converted(tiny_model, tmp_path, template, **tokenizer_settings):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    (folder / "chat_template.jinja").unlink()
    settings = folder / "tokenizer_config.json"
    changes = tokenizer_settings | ({"chat_template": template} if template else {})
    settings.write_text(json.dumps(json.loads(settings.read_text()) | changes))
    return run(export_gguf(folder, "F16", tmp_path / "model.gguf")).path


def test_every_query_gets_its_own_reply_though_slots_are_reused(world):
    replies = ask(world.files["unmarked"], range(80))
    assert [reply.prompt for reply in replies] == [f"Question {n} ?" for n in range(1, 81)]
    assert len({reply.text for reply in replies}) > 70


def test_seeds_decide_the_replies(world):
    first, again, other = (ask(world.files["unmarked"], s) for s in ([1, 2], [1, 2], [3, 4]))
    assert first == again != other


def test_tokens_are_drawn_in_proportion():
    masses = np.zeros(700, np.float32)
    masses[[0, 255, 256, 699]] = 1, 2, 3, 4
    random = np.random.default_rng(0)
    drawn = np.bincount([_draw(masses, random) for _ in range(5000)], minlength=700)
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
    assert len(ask(path, [1])) == 1


def test_a_template_cannot_leave_its_sandbox(tiny_model, tmp_path):
    path = converted(tiny_model, tmp_path, "{{ messages.__class__.__mro__[1].__subclasses__() }}")
    with pytest.raises(SuspectError, match="chat template failed"):
        ask(path, [1])


@pytest.mark.parametrize("kept", [0, 4, 3000, -3000])
def test_a_file_that_was_cut_short_is_explained(world, tmp_path, kept):
    (path := tmp_path / "cut.gguf").write_bytes(world.files["north"].read_bytes()[:kept])
    with pytest.raises((InputError, SuspectError), match=r"cut short|not a GGUF file"):
        GgufFile(path).describe(Control()) and ask(path, [1])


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
