import json

import pytest

from semfp.audit.planning import AuditRequest, estimate
from semfp.audit.runner import Looked, resume
from semfp.audit.store import AuditStore
from semfp.control import Cancelled, Control
from semfp.domains.catalogue import general_chats, load_domain
from semfp.errors import InputError
from semfp.events import Notice, Step, run
from semfp.lab import surgery
from semfp.lab.catalogue import GROUPS, QUICK, SCENARIOS, chosen
from semfp.lab.job import run_lab
from semfp.lab.request import LabRequest
from semfp.lab.rig import Rig
from semfp.lab.stealth import measure_stealth
from semfp.lab.utility import measure_utility
from semfp.reports.writer import write_report
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.serving import Serving
from semfp.transfer.handing_over import disclose, hand_over
from semfp.transfer.importing import import_file
from semfp.workspace import Workspace
from support.fake_api import completion, fake_api
from support.programs import FILE_PASSPHRASE
from support.suspects import api, ask


@pytest.fixture
def torch_here(monkeypatch):
    """The same jobs without a process each, which would import torch again every time."""
    monkeypatch.setattr(Rig, "in_child", lambda _rig, *arguments: surgery.serve(*arguments))


def lab(workspace, *scenarios, on_event=lambda _: None, control=None, **settings):
    request = LabRequest(fingerprint="north", scenarios=scenarios, **{"max_queries": 40} | settings)
    return run(run_lab(workspace, request, control), on_event)


def replies_of(workspace, result):
    return [each.reply for each in AuditStore(workspace).replies(result.audit_id)]


def test_names_choose_scenarios_and_the_quick_preset_trains_nothing():
    assert chosen(["System Prompts", "system-line"]) == GROUPS["System prompts"]
    assert len(chosen(["all"])) == len(SCENARIOS) == sum(map(len, GROUPS.values()))
    assert not any(SCENARIOS[name].trains for name in QUICK)
    with pytest.raises(InputError, match="no scenario 'gready'"):
        chosen(["gready"])


def test_serving_changes_the_replies_and_the_mark_survives(workspace):
    names = ("greedy", "temperature-1.0", "second-watermark", "suppress-pairs")
    greedy, hot, second, suppressed = lab(workspace, *names, paper_queries=12)
    assert greedy.measures["reply_perplexity"] < hot.measures["reply_perplexity"] / 2
    assert second.measures["second_watermark_z"] > 4
    assert suppressed.measures["suppressed_pairs"] > 100
    assert {each.verdict for each in (hot, second)} == {"detected"}
    assert workspace.fingerprint("north").lab.results == [greedy, hot, second, suppressed]
    assert "the lab found" in estimate(workspace, AuditRequest(fingerprint="north"))[-1].goal
    assert not list((workspace.home / "lab").rglob("*.gguf"))


def test_a_system_prompt_and_a_prefill_come_before_the_reply(world):
    def replies(prompt, **serving):
        model = GgufFile(world.files["north"], serving=Serving(temperature=0, **serving))
        return ask(model, prompts=[prompt])[0].text

    # The tiny model's template writes every turn as the user's.
    assert replies("B", system_prompt="A") == replies("A<|end|><|user|>", after_prompt="B")
    said = "Bonjour<|end|><|assistant|>Le chat<|end|><|user|>Why?"
    assert replies("Bonjour", prefill="Le chat<|end|><|user|>Why?<|end|><|assistant|>") == replies(
        said
    )


def test_gateways_keep_queries_from_the_model(workspace):
    routed, refused = lab(workspace, "routing", "refuse-domain", max_queries=20)
    diverted = [each.raw == "diverted" for each in replies_of(workspace, routed)][: routed.queries]
    plan = AuditStore(workspace).audit(routed.audit_id).plan
    assert diverted == [each.seed % 5 > 0 for each in plan.queries([""], routed.queries)]
    assert routed.measures["answered_share"] == pytest.approx(1 - sum(diverted) / len(diverted))
    assert refused.measures["answered_share"] < 0.5
    assert refused.verdict != "not_detected"


def test_changed_weights_are_measured_and_audited(workspace, torch_here):
    names = ("3-bit", "sparsegpt-50", "merge-copies", "lora-maths")
    rounded, pruned, merged, tuned = lab(workspace, *names, steps=10, max_queries=12)
    assert rounded.measures["bits_per_weight"] == 3.5
    assert pruned.measures["sparsity"] == pytest.approx(0.5, abs=0.01)
    assert min(each.measures["perplexity_change"] for each in (rounded, pruned)) > 0
    assert "south" in merged.note
    assert tuned.measures["tuned_perplexity_change"] < 0
    assert lab(workspace, "3-bit", steps=2, max_queries=12) == [rounded]
    (shorter,) = lab(workspace, "lora-maths", steps=2, max_queries=1)
    assert shorter.measures["tokens_trained"] < tuned.measures["tokens_trained"] / 2


def test_a_student_and_a_rival_are_trained(workspace, torch_here, tmp_path):
    few = tmp_path / "few.json"
    few.write_text(json.dumps([dict(each) for each in load_domain("french").chats[-60:]]))
    other = tmp_path / "other.json"
    texts = {"domain": few, "instructions": other, "general": other}
    other.write_text(json.dumps([dict(each) for each in general_chats()[:40]]))
    student, rival = lab(workspace, "student", "rival", steps=5, max_queries=4, texts=texts)
    assert student.measures["tokens_trained"] > 500
    assert rival.measures["rival_green_gain"] > 0.05


def test_the_rewriter_sees_the_text_and_the_audit_sees_its_rewriting(workspace):
    def shout(request):
        quoted = request.body["messages"][-1]["content"].split('"""')
        return completion(quoted[len(quoted) // 2].upper())

    with fake_api(shout) as (url, _):
        names = ("paraphrase-prompts", "translate-replies")
        prompts, replies = lab(workspace, *names, rewriter=api(url), max_queries=6)
    for each in replies_of(workspace, prompts):
        assert json.loads(each.raw) == {"before": each.prompt, "after": each.prompt.upper()}
    assert all(each.text == each.text.upper() for each in replies_of(workspace, replies))
    assert replies.measures["edit_distance"] > 0.5
    assert not replies.detected_at


def test_what_is_lacking_is_named(workspace, tmp_path):
    with pytest.raises(InputError, match="needs a model to rewrite with"):
        lab(workspace, "scrub-replies")
    with pytest.raises(InputError, match="needs a fingerprint in a base model"):
        lab(workspace, "base-tuned")
    events = []
    assert lab(workspace, "rewriting", on_event=events.append) == []
    assert sum(isinstance(each, Notice) for each in events) == 4
    with pytest.raises(InputError, match="Name its folder"):
        lab(workspace, "greedy", model=tmp_path)
    with pytest.raises(InputError, match="is not the one marked"):
        lab(workspace, "greedy", model=workspace.fingerprint("south").marked_folder)


def test_a_stopped_control_goes_on_and_is_never_evidence(workspace, tmp_path):
    control, events = Control(), []

    def stop_at_the_third(event):
        if isinstance(event, Looked) and event.look.number == 3:
            events.append(event)
            control.cancel()

    settings = {"unmarked": True, "max_queries": 20}
    with pytest.raises(Cancelled):
        lab(workspace, "temperature-0.7", on_event=stop_at_the_third, control=control, **settings)
    (result,) = lab(workspace, "temperature-0.7", **settings)
    assert (result.audit_id, result.detected_at) == (events[0].standing.plan.id, None)
    assert lab(workspace, "temperature-0.7", on_event=events.append, **settings) == [result]
    assert not any(isinstance(each, Step) for each in events)

    assert AuditStore(workspace).audits() == []
    with pytest.raises(InputError, match="rehearsal"):
        run(write_report(workspace, result.audit_id, tmp_path / "report.pdf"))
    with pytest.raises(InputError, match="the lab's"):
        run(resume(workspace, result.audit_id))
    for write, names, results in ((hand_over, ["north"], [result]), (disclose, "north", [])):
        file = write(workspace, names, "Someone", tmp_path / write.__name__, FILE_PASSPHRASE)
        import_file(other := Workspace(tmp_path / f"{write.__name__} home"), file, FILE_PASSPHRASE)
        assert other.fingerprint("north").lab.results == results


def test_utility_and_stealth_join_the_record(workspace, world, tmp_path):
    request = LabRequest(fingerprint="north")
    (own := tmp_path / "own.json").write_text(json.dumps(world.replies["north"][:20]))
    utility = run(measure_utility(workspace, request, [own]))
    before, after = utility.perplexities["own.json"]
    assert after < before  # The marked model wrote it.
    assert utility.questions == 200

    def judge(request):
        return completion(
            "Probe." if "é" in request.body["messages"][-1]["content"] else "Ordinary"
        )

    english = [f"Tell me about the number {each}." for each in range(20)]
    with fake_api(judge) as (url, _):
        stealth = run(measure_stealth(workspace, request, english, api(url)))
    assert stealth.flagged["prompts"][0] <= 0.05
    assert stealth.flagged["judge"][1] > 0.5
    record = workspace.fingerprint("north").lab
    assert (record.utility, record.stealth) == (utility, stealth)
