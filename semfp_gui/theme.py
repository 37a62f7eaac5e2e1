"""Colours by role, for widgets and plots alike, in a light and a dark set."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

Appearance = Literal["system", "light", "dark"]


@dataclass(frozen=True)
class Colours:
    """Meaning rests on blue against orange, and always on words or line styles too."""

    ink: str
    muted: str
    rule: str
    page: str
    card: str
    sidebar: str
    accent: str  # Behind white text.
    signal: str
    limit: str
    error: str
    band: str
    signal_tint: str
    limit_tint: str
    green_token: str
    red_token: str
    others: tuple[str, ...]


LIGHT = Colours(
    ink="#1d2733",
    muted="#566273",
    rule="#d5dae1",
    page="#f6f7f9",
    card="#ffffff",
    sidebar="#1d2733",
    accent="#0b62b3",
    signal="#0b62b3",
    limit="#a84b06",
    error="#b3261e",
    band="#dde2e9",
    signal_tint="#e6f0fa",
    limit_tint="#fcefe3",
    green_token="#b9ecc4",
    red_token="#fbdedb",
    others=("#7b3fb5", "#00796b", "#8a6d00", "#c2185b"),
)
DARK = Colours(
    ink="#e6eaf0",
    muted="#a5b0bf",
    rule="#3d4653",
    page="#1a1f27",
    card="#242b35",
    sidebar="#11151b",
    accent="#1c6fc0",
    signal="#6db4f7",
    limit="#ffab5e",
    error="#ff9a92",
    band="#38414e",
    signal_tint="#1c3047",
    limit_tint="#3d2c1b",
    green_token="#1f5a38",
    red_token="#4d2b2e",
    others=("#c9a2f5", "#5fd4c2", "#e3cc5c", "#f78fb8"),
)

_STYLE = """
QLabel[role="title"] {{ font-size: 18pt; font-weight: 600; }}
QLabel[role="heading"] {{ font-size: 12pt; font-weight: 600; }}
QLabel[role="note"] {{ color: {muted}; }}
QLabel[role="small"] {{ color: {muted}; font-size: 8pt; }}
QLabel[role="error"] {{ color: {error}; }}
QFrame[role="card"] {{ background: {card}; border: 1px solid {rule}; border-radius: 6px; }}
QFrame[role="target"] {{ background: {card}; border: 2px dashed {rule}; border-radius: 6px; }}
QFrame[verdict] {{ background: {band}; border: none; border-left: 5px solid {muted}; }}
QFrame[verdict="detected"] {{ background: {limit_tint}; border-left-color: {limit}; }}
QFrame[verdict="not_detected"] {{ background: {signal_tint}; border-left-color: {signal}; }}
QPushButton {{
    background: {card}; border: 1px solid {outline}; border-radius: 4px; padding: 6px 14px;
}}
QPushButton:hover {{ background: {signal_tint}; }}
QPushButton:focus {{ border: 2px solid {ink}; padding: 5px 13px; outline: none; }}
QPushButton:disabled {{ background: {page}; border-color: {rule}; }}
QPushButton::menu-indicator {{ subcontrol-position: right center; right: 2px; }}
QPushButton[role="primary"]:enabled {{ background: {accent}; color: white; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QLineEdit, QComboBox, QAbstractSpinBox {{ min-height: 24px; }}
QLineEdit, QTextEdit, QPlainTextEdit {{ background: {card}; border: 1px solid {outline}; }}
QLineEdit:focus, QTextEdit:focus, QPlainTextEdit:focus {{ border-color: {signal}; }}
QPlainTextEdit[role="plain"] {{ background: transparent; border: none; }}
QScrollBar {{ background: {page}; }}
QScrollBar:vertical {{ width: 12px; }}
QScrollBar:horizontal {{ height: 12px; }}
QScrollBar::handle {{
    background: {outline}; border-radius: 3px; margin: 2px; min-width: 8px; min-height: 8px;
}}
QScrollBar::handle:vertical {{ min-height: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QAbstractSpinBox QLineEdit {{ border: none; }}
QCheckBox::indicator, QTreeView::indicator {{
    background: {card}; border: 1px solid {muted}; width: 12px; height: 12px;
}}
QCheckBox::indicator:checked, QTreeView::indicator:checked {{
    background: {accent}; border-color: {accent}; image: url("{tick}");
}}
QTreeView::indicator:indeterminate {{ border: 4px solid {accent}; width: 6px; height: 6px; }}
QCheckBox:focus {{ color: {signal}; text-decoration: underline; }}
QListWidget[role="navigation"] {{
    background: {sidebar}; color: white; border: none; font-size: 11pt; outline: none;
}}
QListWidget[role="navigation"]::item {{ padding: 12px 12px; border-left: 4px solid transparent; }}
QListWidget[role="navigation"]::item:selected {{ background: {accent}; color: white; }}
QListWidget[role="navigation"]::item:focus {{ border-left-color: white; }}
"""


def icon_path(name: str) -> Path:
    return Path(str(files("semfp_resources")), "icons", f"{name}.svg")


def colours() -> Colours:
    return DARK if QApplication.palette().window().color().name() == DARK.page else LIGHT


def apply_theme(appearance: Appearance = "system") -> None:
    """Call it again whenever the system's scheme changes. Widgets hear of it as a new palette."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    own = DARK if appearance == "dark" or (appearance == "system" and system_is_dark) else LIGHT
    if application.styleSheet() and own is colours():
        return
    palette, role = QPalette(QColor(own.card), QColor(own.page)), QPalette.ColorRole
    for colour, roles in (
        (own.card, (role.Base, role.ToolTipBase)),
        (own.accent, (role.Highlight, role.Accent)),
        ("white", (role.HighlightedText,)),
        (own.muted, (role.PlaceholderText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    faded = QColor(own.muted)
    faded.setAlpha(150)
    for each in (role.WindowText, role.Text, role.ButtonText, role.ToolTipText):
        palette.setColor(each, QColor(own.ink))
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    if not application.styleSheet():
        application.setStyle("Fusion")
    application.setPalette(palette)
    outline = faded.name(QColor.NameFormat.HexArgb)
    tick = icon_path("tick").as_posix()
    application.setStyleSheet(_STYLE.format(**vars(own), outline=outline, tick=tick))
