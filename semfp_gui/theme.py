"""Colours by role, for widgets and plots alike."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

INK = "#1d2733"
MUTED = "#566273"
RULE = "#d5dae1"
PAGE = "#f6f7f9"
CARD = "#ffffff"
SIGNAL = "#0b62b3"
LIMIT = "#b4530a"
ERROR = "#b3261e"
DECOY_BAND = "#dde2e9"
GREEN_TOKEN = "#b9ecc4"
RED_TOKEN = "#fbdedb"
OTHER_CURVES = ("#7b3fb5", "#00796b", "#8a6d00", "#c2185b")

_STYLE = f"""
QLabel[role="title"] {{ font-size: 18pt; font-weight: 600; }}
QLabel[role="heading"] {{ font-size: 12pt; font-weight: 600; }}
QLabel[role="note"] {{ color: {MUTED}; }}
QLabel[role="error"] {{ color: {ERROR}; }}
QFrame[role="card"] {{ background: {CARD}; border: 1px solid {RULE}; border-radius: 6px; }}
QFrame[verdict] {{ background: #eceff3; border: none; border-left: 5px solid {MUTED}; }}
QFrame[verdict="detected"] {{ background: #fcefe3; border-left-color: {LIMIT}; }}
QFrame[verdict="not_detected"] {{ background: #e6f0fa; border-left-color: {SIGNAL}; }}
QPushButton {{ padding: 6px 14px; }}
QPushButton[role="primary"] {{
    background: {SIGNAL}; color: white; border: 2px solid {SIGNAL}; border-radius: 4px;
}}
QPushButton[role="primary"]:focus {{ border-color: {INK}; }}
QPushButton[role="primary"]:disabled {{ background: {RULE}; border-color: {RULE}; color: {MUTED}; }}
QLineEdit, QComboBox, QAbstractSpinBox {{ min-height: 24px; }}
QListWidget[role="navigation"] {{ background: {INK}; color: white; border: none; font-size: 11pt; }}
QListWidget[role="navigation"]::item {{ padding: 12px 14px; }}
QListWidget[role="navigation"]::item:selected {{ background: {SIGNAL}; color: white; }}
"""


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    application.styleHints().setColorScheme(Qt.ColorScheme.Light)
    palette = QPalette(QColor(PAGE), QColor(PAGE))
    palette.setColor(QPalette.ColorRole.Highlight, QColor(SIGNAL))
    palette.setColor(QPalette.ColorRole.HighlightedText, QColor(CARD))
    palette.setColor(QPalette.ColorRole.PlaceholderText, QColor(MUTED))
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)
