"""A release check as a PDF."""

from dataclasses import asdict
from pathlib import Path

from semfp.embedding import release_wording as wording
from semfp.files import prepare_output, write_atomically
from semfp.reports.typesetting import excerpt, typeset
from semfp.workspace.entities import Fingerprint


def write_release_check(fingerprint: Fingerprint, out: Path, *, overwrite: bool = False) -> Path:
    out, check = prepare_output(out, overwrite=overwrite), fingerprint.check
    content = {
        "name": fingerprint.name,
        "overview": [
            ("Fingerprint", fingerprint.name),
            ("Model", fingerprint.base_model),
            ("Domain", fingerprint.profile.domain),
            ("Recipient", fingerprint.profile.recipient or "(none named)"),
        ],
        "headline": wording.headline(fingerprint),
        "points": [asdict(point) for point in wording.points(fingerprint)],
        "training": wording.about_training(fingerprint),
        "curves": wording.curves(fingerprint),
        "perplexity": [
            (f"{where}, {when}", figure)
            for where, figures in (
                ("In the domain", check.perplexity_inside),
                ("Elsewhere", check.perplexity_outside),
            )
            for when, figure in zip(("unmarked", "marked"), figures, strict=True)
        ],
        "samples": [{name: excerpt(text) for name, text in sample} for sample in check.samples],
        "files": list(check.files.items()),
    }
    write_atomically(out, typeset("release-check.typ", content))
    return out
