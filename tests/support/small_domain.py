"""A domain that is quick to study."""

from semfp.domains import load_domain


def small_domain(name="small", every=10, prompts=8):
    whole = load_domain("french")
    less = {
        "prompts": whole.prompts[:prompts],
        "off_domain_prompts": whole.off_domain_prompts[:4],
        "chats": whole.chats[::every],
        "general_chats": whole.general_chats[::20],
    }
    return whole.model_copy(update=less | {"name": name})
