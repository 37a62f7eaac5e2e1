import json

import pytest

from semfp.errors import InputError
from semfp.lists.questions import Question, read_questions

ROW = {"question": "Which is larger?", "choices": ["One", "Two"]}


@pytest.mark.parametrize("answer", [1, 1.0, "1", "B", "b", "Two"])
def test_an_answer_is_a_place_a_letter_or_a_choice(tmp_path, answer):
    (path := tmp_path / "q.json").write_text(json.dumps([ROW | {"Answer": answer}]), "utf-16")
    assert read_questions(path) == [Question(*ROW.values(), 1)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ROW | {"answer": 2}, "place from 0"),
        ({"question": "?"}, "choices"),
        (ROW | {"choices": ["1", "2"], "answer": "1"}, "names one choice"),
    ],
)
def test_a_bad_question_is_named_by_its_line(tmp_path, row, cause):
    (path := tmp_path / "q.jsonl").write_text(
        f"{json.dumps(ROW | {'answer': 0})}\n{json.dumps(row)}"
    )
    with pytest.raises(InputError, match=f"Line 2 .*{cause}"):
        read_questions(path)
