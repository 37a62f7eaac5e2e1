"""A second scorer, written from docs/scheme.md alone, and checks that the docs have not drifted."""

import hashlib
import hmac
import json
import math
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from tokenizers import Tokenizer

from semfp.audit.store import AuditStore, unpack_expected
from semfp.watermark.profile import Profile, derive_colouring, derive_commitment, derive_seed
from semfp.watermark.sequential import Spending
from semfp.watermark.tail import NullDistribution
from support import command_reference
from support.suspects import audit_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
SCHEME = (ROOT / "docs/scheme.md").read_text("utf-8")
VECTORS = json.loads(SCHEME.split("```json")[1].strip("`\n"))
CONSTANTS = {
    name: [float(cell) for cell in cells.split("|")]
    for name, cells in re.findall(r"\| `(table|model)` \|(.*)\|", SCHEME)
}


def derive(secret, label, context):
    extracted = hmac.digest(bytes(32), secret, "sha256")
    return hmac.digest(extracted, f"semfp/1/{label}/".encode() + context + b"\1", "sha256")


def profile_hash(profile):
    text = json.dumps(profile, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).digest()


def is_green(colour_key, previous, token):
    block = previous.to_bytes(8, "big") + (token // 16).to_bytes(8, "big")
    return (
        Cipher(algorithms.AES(colour_key), modes.ECB()).encryptor().update(block)[token % 16] < 64
    )


def counted_pairs(tokenizer, prompt, text):
    def pairs(text):
        return list(pairwise(tokenizer.encode(text.strip(), add_special_tokens=False).ids))

    special = {i for i, each in tokenizer.get_added_tokens_decoder().items() if each.special}
    written, echoed = pairs(text), pairs(prompt)
    return [
        pair
        for at, pair in enumerate(written)
        if not special & set(pair) and pair not in echoed
        if at == 0 or written[at - 1] not in written[: at - 1]
    ]


def weight(statistic, seen, expected, mass, c):
    r, a, k, b, u, v = CONSTANTS[statistic]
    excess, m = (seen - r * expected) / (1024 * a + expected + k * seen), mass / 1024
    return round(64 * excess * (c / (c + b)) * ((m + u) / (m + v)))


def by_pair(pairs, amounts):
    return Counter(
        {divmod(p, 2**32): a for p, a in zip(pairs.tolist(), amounts.tolist(), strict=True)}
    )


def test_the_vectors_follow_from_the_page_and_from_the_app():
    key, profile = bytes.fromhex(VECTORS["key"]), Profile.parse(json.dumps(VECTORS["profile"]))
    seed, digest = (
        derive(key, "seed", bytes.fromhex(VECTORS["id"])),
        profile_hash(VECTORS["profile"]),
    )
    colour_key = derive(seed, "colours", digest)
    assert digest.hex() == VECTORS["profile_sha256"] == profile.digest()
    assert seed.hex() == VECTORS["seed"] == derive_seed(key, VECTORS["id"]).hex()
    assert colour_key.hex() == VECTORS["colour_key"]
    commitment = derive(seed, "commitment", digest).hex()
    assert commitment == VECTORS["commitment"] == derive_commitment(seed, profile)
    for previous in (0, 151935):
        green = [token for token in range(48) if is_green(colour_key, previous, token)]
        row = derive_colouring(seed, profile).row(previous, 48)
        assert green == VECTORS[f"green_after_{previous}"] == np.flatnonzero(row).tolist()

    tail = VECTORS["tail"]
    null = NullDistribution(np.array(tail["weights"]), np.array(tail["counts"]), 0.25)
    assert null.log_upper_tail(tail["score"]) == pytest.approx(tail["log_bound"])
    assert null.z(tail["score"]) == pytest.approx(tail["z"])
    for look, boundary in VECTORS["boundaries"].items():
        assert Spending(1e-6, 1, 1).boundary(int(look)) == pytest.approx(boundary)


@pytest.mark.parametrize("statistic", ["table", "model"])
def test_a_scorer_written_from_the_page_agrees_with_an_audit(workspace, world, statistic):
    texts = list(dict.fromkeys(world.replies["north"]))[:6]
    standing = audit_of(workspace, texts, statistic=statistic, until="budget")
    plan, store = standing.plan, AuditStore(workspace)
    pool, nonce = workspace.prompts(plan.prompts_sha256), bytes.fromhex(plan.nonce)
    draws = [hashlib.sha256(nonce + b"order" + i.to_bytes(8)).digest() for i in range(len(pool))]
    prompts = [prompt for _, prompt in sorted(zip(draws, pool, strict=True))]
    tokenizer = Tokenizer.from_buffer(workspace.blob(plan.profile.tokenizer_sha256, ""))
    table = safetensors.numpy.load(workspace.blob(plan.profile.weight_table_sha256, ""))
    mass, counts = by_pair(table["pairs"], table["mass"]), table["domain_counts"].tolist()

    seen, expected = Counter(), Counter()
    for prompt, text in zip(prompts, texts, strict=False):
        seen.update(counted_pairs(tokenizer, prompt, text))
    if statistic == "table":
        after = Counter(previous for previous, _ in seen.elements())
        expected = +Counter({p: m // counts[p[0]] * after[p[0]] for p, m in mass.items()})
    else:
        for stored in map(unpack_expected, store.packed_expectations(plan.id)):
            expected += by_pair(stored.pairs, stored.amounts)
    weights = {
        pair: weight(statistic, 1024 * seen[pair], expected[pair], mass[pair], counts[pair[0]])
        for pair in seen | expected
    }
    seed = workspace.checked_seed(workspace.fingerprint("north"))
    colour_key = derive(seed, "colours", profile_hash(plan.profile.model_dump()))
    score = sum(each for pair, each in weights.items() if each and is_green(colour_key, *pair))
    null = NullDistribution(*np.unique(list(weights.values()), return_counts=True), 0.25)
    assert -math.inf < null.log_upper_tail(score) == standing.leading.score.log_tail < 0


def test_the_command_reference_is_current():
    advice = "run: python tests/support/command_reference.py"
    assert command_reference.PAGE.read_text("utf-8") == command_reference.render(), advice


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
