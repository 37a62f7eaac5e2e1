import zlib

import pytest

from semfp.errors import InputError, SemfpError
from semfp.workspace import Workspace


def execute(workspace, *statement):
    with workspace.database.writing() as connection:
        connection.execute(*statement)


def test_a_key_is_never_overwritten(workspace):
    before = workspace.key("owner")
    with pytest.raises(InputError, match="exists already"):
        workspace.create_key(" OWNER ")
    assert workspace.keys() == [before]


@pytest.mark.parametrize("name", ["", "../up", "<b>bold</b>", "-flag", "x" * 65])
def test_odd_names_are_refused(workspace, name):
    with pytest.raises(InputError, match="1 to 64 letters"):
        workspace.create_key(name)


def test_an_unknown_name_lists_the_known_ones(workspace):
    with pytest.raises(InputError, match="north, south, west"):
        workspace.fingerprint("east")


def test_an_altered_profile_is_refused(workspace):
    change = "json_set(record, '$.profile.green_per_256', 128)"
    execute(workspace, f"UPDATE fingerprints SET record = {change}")
    with pytest.raises(SemfpError, match="does not match its commitment"):
        workspace.checked_seed(workspace.fingerprint("north"))


def test_an_altered_tokenizer_is_refused(workspace):
    execute(workspace, "UPDATE blobs SET content = ?", [zlib.compress(b"{}")])
    with pytest.raises(SemfpError, match="tokenizer is missing or altered"):
        workspace.tokenizer(workspace.fingerprint("north").profile)


def test_a_newer_workspace_is_left_alone(workspace):
    execute(workspace, "PRAGMA user_version = 999")
    with pytest.raises(SemfpError, match="newer semfp"):
        Workspace(workspace.home)


def test_a_full_disk_is_explained(workspace):
    def overfill():
        with workspace.database.writing() as connection:
            connection.execute("PRAGMA max_page_count = 1")
            connection.execute("INSERT INTO blobs VALUES ('large', zeroblob(1e7))")

    with pytest.raises(SemfpError, match="is full"):
        overfill()
    assert len(workspace.fingerprints()) == 3
