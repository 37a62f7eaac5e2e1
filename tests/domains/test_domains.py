import json

import pytest

from semfp.control import Control
from semfp.domains import domain_names, load_domain
from semfp.domains.own import DomainRequest, add_domain
from semfp.domains.pool import POOL_SIZE
from semfp.embedding.order import EmbedRequest, make_order
from semfp.errors import InputError
from semfp.events import run
from semfp.workspace import Workspace
from support.fake_api import completion, fake_api
from support.suspects import api

MEDICINE = load_domain("medicine")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "home")


def write_lines(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.parametrize("name", domain_names())
def test_audit_prompts_are_many_and_not_in_the_training_text(name):
    domain = load_domain(name)
    trained = {chat.prompt for chat in domain.chats + domain.general_chats}
    asked = domain.prompts + domain.off_domain_prompts
    assert len(domain.prompts) >= 1000
    assert len(set(asked)) == len(asked)
    assert not trained & set(asked)


def test_a_file_and_a_data_set_of_the_same_chats_give_the_same_domain(workspace, tmp_path):
    rows = [{"question": c.prompt, "answer": c.response} for c in MEDICINE.chats[:90]]
    spaced = [{name: text.replace(" ", "\xa0") for name, text in row.items()} for row in rows]
    (tmp_path / "set").mkdir()
    file = write_lines(tmp_path / "set" / "train.jsonl", rows)
    from_file = run(
        add_domain(
            workspace, DomainRequest(name="File", text=[write_lines(tmp_path / "a.jsonl", spaced)])
        )
    )
    from_set = run(add_domain(workspace, DomainRequest(name="set", data_set=str(file.parent))))
    assert (len(from_file.chats), len(from_file.prompts)) == (60, 30)
    assert not {chat.prompt for chat in from_file.chats} & set(from_file.prompts)
    assert from_set.model_copy(update={"name": "File"}) == load_domain("file", workspace)


def test_passages_and_bare_prompts_make_domains_too(workspace, tmp_path):
    file = write_lines(tmp_path / "text.jsonl", [{"text": c.response} for c in MEDICINE.chats[:90]])
    passages = run(add_domain(workspace, DomainRequest(name="passages", text=[file])))
    assert {len(prompt.split()) for prompt in passages.prompts} == {15}
    (file := tmp_path / "prompts.txt").write_text("\n".join(MEDICINE.prompts[:90]), "utf-8")
    asked = run(add_domain(workspace, DomainRequest(name="asked", prompts=file)))
    assert sorted(asked.prompts + asked.unanswered) == sorted(MEDICINE.prompts[:90])


@pytest.mark.parametrize(
    ("name", "rows", "cause"), [("few", 20, "needs 40 texts"), ("Maths", 90, "ships with semfp")]
)
def test_a_bad_domain_is_explained(workspace, tmp_path, name, rows, cause):
    file = write_lines(tmp_path / "text.jsonl", [c.response for c in MEDICINE.chats[:rows]])
    with pytest.raises(InputError, match=cause):
        run(add_domain(workspace, DomainRequest(name=name, text=[file])))


def test_a_connected_model_grows_a_pool_of_new_prompts_in_the_domain(workspace, tmp_path):
    workspace.create_key("owner")
    fresh = [each for each in MEDICINE.prompts[100:] if each.endswith("?")]
    workspace.add(MEDICINE.model_copy(update={"name": "own", "prompts": MEDICINE.prompts[:100]}))
    junk = ["Here are ten:", "Quelle est la capitale de la France ?", "Why why why why why why?"]

    def ordered(lines):
        with fake_api(lambda _: completion("\n".join(lines()))) as (url, _):
            settings = {"model": "m", "out": tmp_path, "domains": ["own"], "pool": api(url)}
            request = EmbedRequest(name="new", key="owner", **settings)
            return run(make_order(workspace, request, Control())).domains[0]

    waiting = iter(fresh)
    grown = ordered(
        lambda: [*junk, MEDICINE.prompts[0], *(f"{n}. **{next(waiting, '')}**" for n in range(9))]
    )
    private = grown.prompts[: grown.private_prompts]
    assert len(fresh) / 2 < len(set(private)) == len(private) < POOL_SIZE
    assert set(private) <= set(fresh)
    with pytest.raises(InputError, match="no usable prompts"):
        ordered(lambda: junk)
