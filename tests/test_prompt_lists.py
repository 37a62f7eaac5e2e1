import pytest

from semfp.errors import InputError
from semfp.prompt_lists import read_prompts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", "Où ?\nQuand, et pourquoi ?\n"),
        ("windows.TXT", "\ufeffOù ?\r\n\r\n  Quand, et pourquoi ?  "),
        ("old-mac.txt", "Où ?\rQuand, et pourquoi ?"),
        ("lines.jsonl", '{"prompt": "O\\u00f9 ?", "id": 1}\n\n{"Prompt": "Quand, et pourquoi ?"}'),
        ("misnamed.txt", '\n{"prompt": "Où ?"}\n{"prompt": "Quand, et pourquoi ?"}\n'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_prompts(tmp_path / name) == ["Où ?", "Quand, et pourquoi ?"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("latin.txt", "Où ?".encode("cp1252"), "not UTF-8"),
        ("wide.txt", "Quand ?".encode("utf-16-le"), "not UTF-8"),
        ("empty.txt", b"\n \n", "empty"),
        ("sheet.csv", b"id,prompt\n1,Quand ?", "plain text"),
        ("cut.jsonl", b'{"prompt": "a"}\n{"prom', "Line 2 .* not valid JSON"),
        ("deep.jsonl", b"[" * 10**6, "Line 1 .* not valid JSON"),
        ("other.jsonl", b'{"question": "a"}', 'no text in a "prompt" field'),
        ("long.txt", b"a\n" + b"b" * 20_001, "Prompt 2 is longer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_explained(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_prompts(tmp_path / name)
