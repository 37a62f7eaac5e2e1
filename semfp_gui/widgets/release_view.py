"""A fingerprint's release check."""

from PySide6.QtWidgets import QWidget

from semfp.embedding import release_wording as wording
from semfp.workspace.entities import Fingerprint
from semfp_gui.widgets.basics import STRETCH, card, column, form, halves, label, scrolling
from semfp_gui.widgets.curves import trial_plot


def release_view(fingerprint: Fingerprint) -> QWidget:
    findings = card(
        label(wording.headline(fingerprint), "heading"),
        *(
            label(str(each), "" if each.is_fine else "error")
            for each in wording.points(fingerprint)
        ),
        label(wording.about_training(fingerprint), "note"),
        label(
            "Z is an audit's score, for which chance gives about 0. The higher a model's "
            "perplexity, the worse it writes.",
            "note",
        ),
        STRETCH,
    )
    top = halves(findings, trial_plot(wording.curves(fingerprint)))
    samples = [
        card(
            label(sample.prompt, "heading"),
            halves(
                column(label("Unmarked", "note"), label(sample.before), STRETCH),
                column(label("Marked", "note"), label(sample.after), STRETCH),
            ),
        )
        for sample in fingerprint.check.samples
    ]
    hashes = form(*((name, label(digest)) for name, digest in fingerprint.check.files.items()))
    return scrolling(column(top, *samples, card(label("The released files", "heading"), hashes)))
