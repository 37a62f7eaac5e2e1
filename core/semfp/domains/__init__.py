"""Domains: prompts to audit with, and text to train on."""

from semfp.domains.catalogue import domain_names, load_domain
from semfp.domains.domain import Chat, Domain

__all__ = ["Chat", "Domain", "domain_names", "load_domain"]
