"""Deleting a key, which can be undone unless the user insists."""

from semfp.embedding.ordered import Order
from semfp.errors import InputError
from semfp.workspace.workspace import Workspace


def dependants(workspace: Workspace, key_name: str) -> list[str]:
    """The fingerprints, made or still in training, that cannot be detected without the key."""
    key = workspace.key(key_name).name
    made = [
        f.name for f in workspace.fingerprints() if f.key == key and not workspace.has_own_seed(f)
    ]
    orders = [order for order in workspace.all(Order) if order.key == key]
    pending = [mark.name for order in orders for copy in order.copies for mark in copy.marks]
    return list(dict.fromkeys(made + pending))


def describe_loss(workspace: Workspace, key_name: str) -> str:
    if lost := dependants(workspace, key_name):
        return f"Without this key, these fingerprints cannot be detected: {', '.join(lost)}."
    return "No fingerprint in this workspace depends on this key."


def delete_key(workspace: Workspace, name: str) -> None:
    """The secret stays where it is."""
    key = workspace.key(name)
    if key.state == "active":
        workspace.replace(key.model_copy(update={"state": "deleted"}))


def undelete_key(workspace: Workspace, name: str) -> None:
    key = workspace.key(name)
    if key.state == "destroyed":
        raise InputError(f"The key {key.name!r} was destroyed. Only a backup can bring it back.")
    workspace.secrets.read(key.secret)
    workspace.replace(key.model_copy(update={"state": "active"}))


def destroy_key(workspace: Workspace, name: str, typed_name: str) -> None:
    """Its record stays, so that no new key takes its name."""
    key = workspace.key(name)
    if typed_name.strip() != key.name:
        raise InputError(f"{describe_loss(workspace, name)} To insist, type its name: {key.name}")
    workspace.secrets.delete(key.secret)
    workspace.replace(key.model_copy(update={"state": "destroyed"}))
