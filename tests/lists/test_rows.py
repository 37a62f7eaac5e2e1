import csv
import io
import json
import zipfile

import openpyxl
import pytest

from semfp.errors import InputError
from semfp.lists import files
from semfp.lists.prompts import read_prompts
from semfp.lists.rows import read_rows

ROWS = [
    ("Où est l’œuvre ?", 'Ici, dit-il ; puis "là".\n\n1. Voilà'),
    ('Quand, et "pourquoi" ?', "=1+1 font 2 €"),
]
PROMPTS = [prompt for prompt, _ in ROWS]
OBJECTS = [{"id": 1, "Prompt": prompt, "response": reply} for prompt, reply in ROWS]
UNTIDY = [["Réponses du 3 mai"], [], ["", "No", " Question ", "RÉPONSE", ""], []] + [
    ["", number, *row] for number, row in enumerate(ROWS)
]


def delimited(rows, separator=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def workbook(*sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(content)
    return content.getvalue()


def lines(values):
    return "".join(json.dumps(value) + "\r\n\r\n" for value in values).encode()


def chat(prompt, reply):
    turns = (("system", "Be brief."), ("user", prompt), ("assistant", reply))
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


TRANSCRIPTS = {
    "lines.jsonl": lines(OBJECTS),
    "misnamed.txt": lines(OBJECTS),
    "paper.jsonl": lines({"prompts": prompt, "completions": reply} for prompt, reply in ROWS),
    "columns.json": lines([{"prompts": PROMPTS, "completions": [reply for _, reply in ROWS]}]),
    "chats.jsonl": lines(chat(*row) for row in ROWS),
    "notepad.JSON": json.dumps({"data": OBJECTS}, indent=2, ensure_ascii=False).encode("utf-16"),
    "plain.csv": delimited([("prompt", "response"), *ROWS]),
    "excel-utf8.csv": delimited(UNTIDY, ",", "utf-8-sig"),
    "excel-french.csv": b"sep=;\r\n" + delimited(UNTIDY, ";", "cp1252"),
    "excel-unicode.txt": delimited(UNTIDY, "\t", "utf-16"),
    "excel.xlsx": workbook([["Notes"]], UNTIDY),
}
PROMPT_LISTS = {
    "notepad.txt": "\r\n\r\n  ".join(PROMPTS).encode("utf-8-sig"),
    "notepad-ansi.txt": "\r\n".join(PROMPTS).encode("cp1252"),
    "notepad-big-endian.txt": ("\ufeff" + "\r".join(PROMPTS)).encode("utf-16-be"),
    "headed.txt": "\n".join(["Prompts", *PROMPTS]).encode(),
    "excel-column.txt": delimited([[each] for each in PROMPTS], "\t"),
    "excel-column.csv": delimited([[each] for each in PROMPTS]),
    "strings.json": json.dumps(PROMPTS).encode(),
    "column.xlsx": workbook([[], *([None, each] for each in PROMPTS)]),
}


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    return tmp_path / name


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_transcripts_as_people_save_them(tmp_path, name):
    assert read_rows(saved(tmp_path, name, TRANSCRIPTS[name]), "response") == ROWS


@pytest.mark.parametrize("name", TRANSCRIPTS | PROMPT_LISTS)
def test_prompts_as_people_save_them(tmp_path, name):
    assert read_prompts(saved(tmp_path, name, (TRANSCRIPTS | PROMPT_LISTS)[name])) == PROMPTS


@pytest.mark.parametrize("header", ["", "prompt\r\n"])
def test_french_excel_leaves_commas_unquoted(tmp_path, header):
    content = f'{header}Quand, et où ?\r\n"Oui ; non"\r\n'.encode("cp1252")
    assert read_prompts(saved(tmp_path, "a.csv", content)) == ["Quand, et où ?", "Oui ; non"]


def test_a_line_of_dashes_separates_replies_of_several_lines(tmp_path):
    path = saved(tmp_path, "replies.txt", b"Un\r\n\r\ndeux\r\n---\r\nTrois\r\n")
    assert read_rows(path, "response") == [("", "Un\n\ndeux"), ("", "Trois")]


def test_an_empty_reply_to_a_prompt_is_kept(tmp_path):
    path = saved(tmp_path, "a.jsonl", lines([{"prompt": "Où ?", "response": None}]))
    assert read_rows(path, "response") == [("Où ?", "")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("wide.txt", "Quand ?".encode("utf-16-le"), "not text"),
        ("empty.txt", b"\n \n", "empty"),
        ("unheaded.csv", b"1,Quand ?\n2,Qui ?", 'none is headed "prompt"'),
        ("unheaded.xlsx", workbook([[1, "Quand ?"]]), 'none is headed "prompt"'),
        ("twice.csv", b"prompt,Prompt\na,b", "two columns"),
        ("sheets.xlsx", workbook([["prompt"], ["a"]], [["prompt"], ["b"]]), "several sheets"),
        ("overflow.csv", b"id,prompt\n1,Quand, et qui ?", "Row 2 .* more cells"),
        ("open.csv", b'id,prompt\n1,"Quand ?\n2,Qui ?', "never closed"),
        ("old.xls", b"\xd0\xcf\x11\xe0....", "Save it as .xlsx"),
        ("cut.xlsx", workbook([["a"]])[:-99], "not a readable"),
        ("cut.jsonl", b'{"prompt": "a"}\n{"prom', "Line 2 .* not valid JSON"),
        ("deep.jsonl", b"[" * 10**6, "Line 1 .* not valid JSON"),
        ("other.jsonl", b'{"subject": "a"}', 'no text in a "prompt" field'),
        ("long.txt", b"a\n" + b"b" * 20_001, "Prompt 2 is longer"),
        ("many.txt", b"a\n" * 200_001, "more than 200,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_explained(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_prompts(saved(tmp_path, name, content))


def test_a_workbook_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * 10**6))
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read_prompts(tmp_path / "large.xlsx")
