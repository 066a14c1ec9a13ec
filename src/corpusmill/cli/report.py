"""corpusmill report"""

from corpusmill.cli.options import Language, Out
from corpusmill.cli.printing import say


def report(output: Out, language: Language = None) -> None:
    """Write audit/report.html again, with the reviews so far."""
    from corpusmill.audit.report import report

    say(report(output, language=language))
