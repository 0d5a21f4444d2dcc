"""The model reviewer's figures. They come from the catalog, so they cover batch files too."""

from collections.abc import Sequence

from msgspec import to_builtins

from offermatch.services.model_review.trust import Report
from offermatch.streams.metrics import Metrics


def show_language_models(metrics: Metrics, reports: Sequence[Report]) -> None:
    def estimates(report: Report) -> dict[str, float]:
        return {**(to_builtins(report.trust.precision) or {}), "target": report.trust.standing.target}

    metrics.llm_verdicts.set_each({each.model: each.verdicts for each in reports})
    metrics.llm_trusted.set_each({each.model: not each.trust.shortfall for each in reports})
    metrics.llm_failing.set_each({each.model: each.trust.standing.failing for each in reports})
    metrics.llm_answers.read = lambda: {(each.model, name): n for each in reports for name, n in each.answers.items()}
    metrics.llm_precision.read = lambda: {
        (each.model, name): p for each in reports for name, p in estimates(each).items()
    }
    metrics.llm_tokens.read = lambda: {
        (each.model, kind): count
        for each in reports
        for kind, count in (("input", each.input_tokens), ("output", each.output_tokens))
    }
