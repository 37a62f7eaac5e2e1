import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QColor
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QGraphicsView,
    QLineEdit,
    QPlainTextEdit,
    QTextEdit,
    QWidget,
)

from semfp_gui import theme
from semfp_gui.window import PAGES
from support.suspects import audit_of

CONTROLS = (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QTextEdit,
)


def test_every_page_fits_a_small_screen_and_every_control_has_a_name(
    user, workspace, world, monkeypatch
):
    monkeypatch.setattr("semfp.diagnostics.can_train", lambda: False)  # It would import torch.
    audit_of(workspace, world.replies["north"][:20], case="A very long name " * 20)
    window = user.window
    user.wait_for(user.open_audit().bar)
    user.press("Ctrl+N")
    for number, name in enumerate(PAGES, 1):
        user.press(f"Ctrl+{number}")
        assert getattr(window, name.lower()).isVisible()
    assert user.wait_for(window.diagnostics.bar) == "No fault was found."
    assert "llama-cpp-python" in window.diagnostics.findings.toPlainText()
    window.fingerprints.open_fingerprint("north")
    assert window.minimumSizeHint().width() <= 1280
    assert window.minimumSizeHint().height() <= 660
    nameless = [
        (type(each), type(each.parent()))
        for each in window.findChildren(QWidget)
        if isinstance(each, CONTROLS)
        and each.focusPolicy() & Qt.TabFocus
        and not each.focusProxy()
        and each.window() is window
        and not isinstance(each.parent(), CONTROLS)
        and not each.objectName().startswith("Scroll")
        and not QAccessible.queryAccessibleInterface(each).text(QAccessible.Name)
    ]
    assert nameless == []


def test_the_keyboard_alone_starts_an_audit(qtbot, user, world):
    home = user.window.cases.home
    user.press("Ctrl+1")
    for _ in range(20):
        if not home.address.hasFocus():
            qtbot.keyClick(QApplication.focusWidget(), Qt.Key_Tab)
    qtbot.keyClicks(QApplication.focusWidget(), f"{world.files['west']}")
    qtbot.keyClick(QApplication.focusWidget(), Qt.Key_Return)
    view = user.window.cases.currentWidget()
    user.wait_for(view.bar)
    assert "West Ltd" in view.display.headline.text()


def test_the_theme_changes_at_once_in_plots_too(user, workspace, world):
    audit_of(workspace, world.replies["north"][:20])
    view = user.open_audit()
    user.wait_for(view.bar)
    view.display.plot.show_range(5000, 0, 10)
    for index, colours in ((2, theme.DARK), (1, theme.LIGHT)):
        user.window.settings.appearance.setCurrentIndex(index)
        user.wait_until(
            lambda own=colours: (
                view.display.plot.grab().toImage().pixelColor(2, 2).name() == own.card
            )
        )
        assert view.display.plot.curves[0].opts["pen"].color().name() == colours.signal
        axis = view.display.plot.findChild(QGraphicsView).getAxis("bottom")
        assert axis.autoSIPrefixScale == 1


def luminance(name):
    linear = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4
        for c in QColor(name).getRgbF()[:3]
    )
    return sum(share * each for share, each in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("own", [theme.LIGHT, theme.DARK])
def test_text_has_enough_contrast(own):
    texts = (own.ink, own.muted, own.error, own.signal, own.limit, *own.others)
    pairs = [(text, ground) for text in texts for ground in (own.page, own.card)]
    pairs += [
        (own.ink, each) for each in (own.green_token, own.red_token, own.limit_tint, own.band)
    ]
    for pair in [*pairs, ("white", own.accent)]:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_the_lab_runs_what_is_ticked_and_shows_its_curve(user):
    user.go_to("Lab")
    lab = user.window.lab
    for item in lab.rows.values():
        item.setCheckState(0, Qt.Unchecked)
    for ticked, error in ((None, "at least one"), ("scrub-replies", "needs a model to rewrite")):
        if ticked:
            lab.rows[ticked].setCheckState(0, Qt.Checked)
        user.click(lab.run_button)
        user.wait_for(lab.bar, error)
    lab.rows["scrub-replies"].setCheckState(0, Qt.Unchecked)
    lab.rows["q4_0"].setCheckState(0, Qt.Checked)
    user.click(lab.run_button)
    user.wait_for(lab.bar)
    assert lab.rows["q4_0"].text(1).startswith("Detected at reply")
    assert "bits a weight" in lab.rows["q4_0"].text(3)
    lab.tree.itemActivated.emit(lab.rows["q4_0"], 0)
    user.wait_for(lab.bar)
    assert lab.display.headline.isVisible()


def test_the_lab_measures_cost_and_stealth(user, monkeypatch):
    monkeypatch.setattr("semfp.lab.stealth.EXCHANGES", 8)
    user.go_to("Lab")
    lab = user.window.lab
    user.open_tab(lab.tabs, lab.tabs.widget(2))
    for button in (lab.utility_button, lab.stealth_button):
        user.click(button)
        user.wait_for(lab.bar)
    assert "Right answers to" in lab.utility.text()
    assert "of 8 exchanges" in lab.stealth.text()
