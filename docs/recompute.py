"""Recomputes a report's finding from its evidence and a disclosure, following formats.md alone.

Usage: SEMFP_FILE_PASSPHRASE=... python recompute.py evidence.json disclosure.semfp
"""

import base64
import hashlib
import hmac
import json
import math
import os
import re
import sys
import unicodedata
import zlib
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from scipy.optimize import brentq
from scipy.special import expit, log_ndtr, ndtri, ndtri_exp
from tokenizers import Tokenizer

CONSTANTS = {
    "table": (0.375, 0.25, 0.375, 96, 0.125, 0.25),
    "model": (0.75, 1, 0.25, 40, 0.125, 0.25),
}


def open_parts(path, passphrase):
    with Path(path).open("rb") as file:
        header = json.loads(line := file.readline())
        scrypt = Scrypt(bytes.fromhex(header["salt"]), 32, 2 ** header["scrypt_log2_n"], 8, 1)
        cipher, frames = (
            AESGCM(scrypt.derive(unicodedata.normalize("NFKC", passphrase).encode())),
            [],
        )
        while size := int.from_bytes(file.read(4)):
            frames.append(cipher.decrypt(len(frames).to_bytes(12), file.read(size), line))
    content, parts = memoryview(b"".join(frames[1:])), {}
    for name, size in json.loads(frames[0])["parts"].items():
        parts[name], content = bytes(content[:size]), content[size:]
        assert name.endswith(".json") or hashlib.sha256(parts[name]).hexdigest() == name
    return parts


def derive(secret, label, context):
    extracted = hmac.digest(bytes(32), secret, "sha256")
    return hmac.digest(extracted, f"semfp/1/{label}/".encode() + context + b"\1", "sha256")


def record_hash(record):
    text = json.dumps(record, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).digest()


@cache
def is_green(colour_key, green_per_256, previous, token):
    encryptor = Cipher(algorithms.AES(colour_key), modes.ECB()).encryptor()
    return (
        encryptor.update(previous.to_bytes(8) + (token // 16).to_bytes(8))[token % 16]
        < green_per_256
    )


def read(tokenizer, prompt, reply):
    """The text, its tokens, its eligible pairs and its counted ones."""

    def normal(text):
        return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\xa0", " "))

    def encode(text):
        return tokenizer.encode(text, add_special_tokens=False).ids

    reply = re.split("(?i)<think(?:ing)?>", re.split("(?i)</think(?:ing)?>", reply)[-1])[0]
    prompt = normal(prompt.strip())
    text = normal(reply.strip()[:20_000]).removeprefix(prompt).lstrip()
    tokens, echoed = encode(text)[:2048], set(pairwise(encode(prompt)))
    special = {at for at, each in tokenizer.get_added_tokens_decoder().items() if each.special}
    pairs = list(pairwise(tokens))
    eligible = [
        at for at, pair in enumerate(pairs) if not special & set(pair) and pair not in echoed
    ]
    counted = [at for at in eligible if at == 0 or pairs[at - 1] not in pairs[: at - 1]]
    return text, tokens, {pairs[at] for at in eligible}, [pairs[at] for at in counted]


def by_pair(pairs, amounts):
    return Counter({divmod(int(p), 2**32): int(a) for p, a in zip(pairs, amounts, strict=True)})


def log_bound(weights, score, gamma):
    if score <= gamma * weights.sum():
        return 0.0

    def chances(t):
        return expit(math.log(gamma / (1 - gamma)) + t * weights)

    def shortfall(t):
        return score - weights @ chances(t)

    t = brentq(shortfall, 0, 40, xtol=1e-14) if shortfall(40) < 0 else 40
    spread = chances(t) * (1 - chances(t))
    log_m = np.logaddexp(math.log(1 - gamma), math.log(gamma) + t * weights).sum()
    sigma, rho = math.sqrt(weights**2 @ spread), abs(weights) ** 3 @ (spread * (1 - 2 * spread))
    if sigma < 1e-6:
        return min(0.0, log_m - t * score)
    r, y = t * sigma, shortfall(t) / sigma
    factor = np.logaddexp(r * y + r**2 / 2 + log_ndtr(-r - y), math.log(1.12 * rho / sigma**3))
    return min(0.0, log_m - t * score + min(0.0, factor))


def recompute(evidence, parts):
    plan, (disclosed,) = (
        evidence["audit"]["plan"],
        json.loads(parts["fingerprints.json"])["fingerprints"],
    )
    seed = bytes.fromhex(disclosed["seed"])
    (claim,) = (
        each
        for each in plan["claims"]
        if derive(seed, "commitment", record_hash(each["profile"])).hex() == each["commitment"]
    )
    profile, attempt, statistic = claim["profile"], plan["attempt"], plan["statistic"]
    colours = derive(seed, "colours", record_hash(profile)), profile["green_per_256"]
    tokenizer = Tokenizer.from_buffer(parts[profile["tokenizer_sha256"]])
    tokenizer.no_truncation()
    tokenizer.no_padding()
    table = safetensors.numpy.load(parts[profile["weight_table_sha256"]])
    mass, counts, rows = by_pair(table["pairs"], table["mass"]), table["domain_counts"], {}
    for pair, amount in mass.items():
        rows.setdefault(pair[0], Counter())[pair] = amount // int(counts[pair[0]])
    domain, general = (
        each / max(1, each.sum()) + 1e-4 for each in (counts, table["general_counts"])
    )
    odds = np.log(domain / general) - 0.5 * (counts == 0)
    r, a, k, b, u, v = CONSTANTS[statistic]

    seen, expected, texts, usable, log_p, detected = Counter(), Counter(), set(), set(), 0.0, False
    scored = zip(evidence["replies"], evidence["expected_counts"], strict=False)
    for n, (stored, packed) in enumerate(scored, 1):
        text, tokens, eligible, counted = read(
            tokenizer, stored["reply"]["prompt"], stored["reply"]["text"]
        )
        if eligible and text not in texts:
            texts.add(text)
            usable |= eligible if len(tokens) >= 20 and odds[tokens].sum() > 0 else set()
            for pair in counted:
                seen[pair] += 1024
                expected.update(rows.get(pair[0]) if statistic == "table" else None)
            gaps, amounts = np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i8").reshape(
                2, -1
            )
            expected.update(by_pair(gaps.cumsum(), amounts))
        pairs = list(seen | expected)
        columns = [(seen[p], expected[p], counts[p[0]], mass[p] / 1024) for p in pairs]
        s, e, c, m = np.array(columns, float).reshape(-1, 4).T
        weights = np.rint(
            64 * ((s - r * e) / (1024 * a + e + k * s)) * (c / (c + b)) * ((m + u) / (m + v))
        )
        score = weights @ np.array([is_green(*colours, *pair) for pair in pairs], float)
        log_b = log_bound(weights, score, profile["green_per_256"] / 256)
        share = (math.sqrt(8 / (n + 7)) - math.sqrt(8 / (n + 8))) / len(plan["claims"])
        share /= attempt * (attempt + 1) * min(attempt, 2)
        z, boundary = max(0.0, -ndtri_exp(log_b)), -ndtri(plan["alpha"] * share)
        log_p, detected = min(log_p, log_b - math.log(share)), detected or z >= boundary

    strength, failed = (
        claim["strength"],
        evidence["audit"]["status"]["runs"][-1]["state"] == "failed",
    )
    intact = max(0, strength["z"][statistic]) * math.sqrt(
        len(usable) / max(1, strength["usable_pairs"])
    )
    missed = not failed and z < 3 and intact / 3 >= boundary + ndtri(0.8)
    verdict = "detected" if detected else "not_detected" if missed else "inconclusive"
    return {"commitment": claim["commitment"], "log10_p": log_p / math.log(10), "verdict": verdict}


if __name__ == "__main__":
    disclosure = open_parts(sys.argv[2], os.environ["SEMFP_FILE_PASSPHRASE"])
    print(json.dumps(recompute(json.loads(Path(sys.argv[1]).read_bytes()), disclosure)))
