"""Reading reports back."""

from pyhanko.pdf_utils.reader import PdfFileReader

from semfp.events import run
from semfp.reports.checking import _attachment, check_report
from semfp.reports.evidence import Evidence
from semfp.reports.verifier import Checks
from support.programs import output_of


def text_of(report, *pages):
    return " ".join(output_of("pdftotext", *pages, report, "-").split())


def evidence_in(report):
    with report.open("rb") as file:
        return Evidence.parse(_attachment(PdfFileReader(file)))


def verified(report, **checks):
    """In this process, which is quicker than the verifier's own."""
    return run(check_report(report, Checks(**checks)))
