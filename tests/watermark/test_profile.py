import json

import pytest

from semfp.errors import InputError
from semfp.watermark.profile import Profile, derive_colour_key, derive_commitment

FIELDS = {
    "scheme": 1,
    "green_per_256": 64,
    "domain": "french",
    "recipient": "",
    "request": {"max_tokens": 200, "temperature_percent": 70},
    "tokenizer_sha256": "1" * 64,
    "prompt_pool_sha256": "2" * 64,
    "off_domain_prompts_sha256": "3" * 64,
    "weight_table_sha256": "4" * 64,
    "reference_sha256": ["5" * 64],
}
CHANGES = {
    "green_per_256": 65,
    "domain": "maths",
    "recipient": "someone",
    "request": {"max_tokens": 200, "temperature_percent": 71},
    "reference_sha256": [],
    **{name: "f" * 64 for name, value in FIELDS.items() if len(str(value)) == 64},
}


def profile(fields):
    return Profile.parse(json.dumps(fields))


@pytest.mark.parametrize("name", sorted(set(Profile.model_fields) - {"scheme"}))
def test_every_field_reshuffles_the_colours_and_the_commitment(name):
    original, changed = profile(FIELDS), profile(FIELDS | {name: CHANGES[name]})
    for derive in (derive_colour_key, derive_commitment):
        assert derive(bytes(32), original) != derive(bytes(32), changed)


@pytest.mark.parametrize("name", FIELDS)
def test_no_default_fills_a_missing_field(name):
    with pytest.raises(InputError, match=name):
        profile({other: value for other, value in FIELDS.items() if other != name})


@pytest.mark.parametrize(
    ("name", "value"), [("scheme", 2), ("green_per_256", 0.25), ("tokenizer_sha256", "x")]
)
def test_a_bad_field_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        profile(FIELDS | {name: value})
