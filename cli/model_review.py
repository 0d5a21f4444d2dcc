"""The commands that let a language model work the review queue."""

import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from offermatch.cli import display, options
from offermatch.cli.model_reports import show_ends, show_report, show_spending, summary
from offermatch.cli.repairing import Policy, location_of
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.wording import counted

app = Typer(no_args_is_help=True, help="Let a language model answer the review queue.")

LlmModel = Annotated[str | None, Option(metavar="NAME", help="The language model, as its server knows it.")]
Precision = Annotated[
    float | None, Option(metavar="P", help="The precision below which the model only suggests. Default: 0.95.")
]
DownTo = Annotated[float | None, Option(metavar="P", help="After the queue, ask about all pairs at least this likely.")]
MaxQuestions = Annotated[
    int | None, Option(min=0, metavar="N", help="Stop after this many questions, the exam's included.")
]
MaxTokens = Annotated[
    int | None, Option(min=0, metavar="N", help="Stop after this many tokens, input and output together.")
]
Again = Annotated[bool, Option("--again", help="Ask again where a reply was unusable, or a batch never came back.")]


@app.command()
def run(
    llm_url: Annotated[
        str | None, Option(metavar="URL", help="The URL of an OpenAI-compatible API. It usually ends in /v1.")
    ] = None,
    llm_model: LlmModel = None,
    llm_precision: Precision = None,
    llm_down_to: DownTo = None,
    llm_parallel: Annotated[int | None, Option(metavar="N", help="How many requests run at once. Default: 4.")] = None,
    max_questions: MaxQuestions = None,
    max_tokens: MaxTokens = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Count questions and tokens, and send nothing.")] = False,
    follow: Annotated[bool, Option("--follow", help="Keep answering as questions come.")] = False,
    again: Again = False,
    policy: Policy = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
) -> None:
    """Give a language model its exam, and have it answer the queue. The key comes from OFFERMATCH_LLM_KEY."""
    flags = {name: value for name, value in locals().items() if name.startswith("llm_")}
    from offermatch.cli.logs import logged
    from offermatch.services.model_review.budget import Budget
    from offermatch.services.model_review.live import LiveRun
    from offermatch.services.model_review.opening import open_reviewer, open_server
    from offermatch.services.runtime.settings import load_settings

    settings, budget = load_settings(config, policy=policy, catalog=catalog, **flags), Budget(max_questions, max_tokens)
    if dry_run:
        with open_reviewer(settings, location_of(settings), writes=False) as reviewer, display.bar() as show:
            exam = replace(reviewer, progress=show).estimate(budget)
        display.say(f"Would ask {counted(budget.questions, 'question')}, {exam:,} of them the exam's")
        return show_spending(budget, "About")
    with (
        logged(settings.log_format),
        open_server(settings) as server,
        open_reviewer(settings, location_of(settings)) as reviewer,
    ):
        if again:
            reviewer.forget_unanswered()
        try:
            with display.bar() as reviewer.progress, _stopped_by_signals(server.stopping):
                live = LiveRun(reviewer, server.ask, budget, settings.llm_parallel, server.stopping)
                live.follow() if follow else live.once()
        finally:
            display.say(f"Asked {counted(budget.questions, 'question')}")
            show_spending(budget, "Used")
        return show_ends(reviewer)


@app.command()
def write_batch(
    path: Annotated[Path, Argument(metavar="FILE", help="A new file, for requests in the OpenAI batch format.")],
    llm_model: LlmModel = None,
    llm_precision: Precision = None,
    llm_down_to: DownTo = None,
    max_questions: MaxQuestions = None,
    max_tokens: MaxTokens = None,
    again: Again = False,
    policy: Policy = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
) -> None:
    """Write the exam and the queue's questions to a batch file. They are not written a second time."""
    flags = {name: value for name, value in locals().items() if name.startswith("llm_")}
    from offermatch.services.model_review import batch_files
    from offermatch.services.model_review.budget import Budget
    from offermatch.services.model_review.opening import model_of, open_reviewer
    from offermatch.services.runtime.settings import load_settings

    settings, budget = load_settings(config, policy=policy, catalog=catalog, **flags), Budget(max_questions, max_tokens)
    model_of(settings)
    with open_reviewer(settings, location_of(settings)) as reviewer:
        if again and not path.exists():
            reviewer.forget_unanswered()
        with display.bar() as reviewer.progress:
            complete = batch_files.write_batch(reviewer, path, budget, settings.llm_options)
            reviewer.apply()  # what earlier answers settle too
        written = counted(budget.questions, "question")
        display.say(f"Wrote {written} to {path}" if budget.questions else "No question to write")
        show_spending(budget, "About")
        if not (complete or budget.spent):
            display.say("The file is full. Run this again, with another file, for the rest.")


@app.command()
def read_batch(
    paths: Annotated[list[Path], Argument(metavar="FILE...", help="A batch's output file, and its error file.")],
    policy: Policy = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
) -> None:
    """Take in the replies to `write-batch`. If the model has passed its exam, they become verdicts."""
    from offermatch.services.model_review import batch_files
    from offermatch.services.model_review.opening import open_reviewer
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(config, policy=policy, catalog=catalog)
    with open_reviewer(settings, location_of(settings)) as reviewer:
        ends, models = batch_files.read_batch(reviewer.log, paths)
        if not models:
            raise OffermatchError("No reply answers a question of this catalog", "Check the files and --catalog.")
        display.say(f"Read {ends.total():,} replies: {summary(ends)}")
        for model in sorted(models):
            (each := replace(reviewer, model=model)).apply()
            show_ends(each)


@app.command()
def status(
    json: Annotated[bool, Option("--json", help="Print one JSON object for each model.")] = False,
    config: options.Config = None,
    catalog: options.Catalog = None,
) -> None:
    """Print each model's exam, answers, tokens and measured precision."""
    from offermatch.services.catalog.guest import GuestCatalog
    from offermatch.services.model_review.trust import reports
    from offermatch.services.runtime.settings import load_settings

    with closing(GuestCatalog(location_of(load_settings(config, catalog=catalog)))) as opened:
        found = reports(opened)
    for each in found:
        show_report(each, json)
    if not found:
        display.warn("No language model has been asked about this catalog.")


@app.command()
def withdraw(
    model: Annotated[str | None, Argument(metavar="[NAME]", help="One language model. Default: all.")] = None,
    forget: Annotated[bool, Option("--forget", help="Delete the answers too, so that a run asks again.")] = False,
    policy: Policy = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
) -> None:
    """Take back models' verdicts and suggestions. The reviews open again, and people's verdicts stand."""
    from offermatch.services.model_review import applying
    from offermatch.services.model_review.opening import open_reviewer
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(config, policy=policy, catalog=catalog)
    with open_reviewer(settings, location_of(settings)) as reviewer, display.bar() as show:
        known = reviewer.log.models()
        if model and model not in known:
            raise OffermatchError(f"The catalog has no answer of {model}", "See `offermatch model-review status`.")
        count = 0
        for each in [model] if model else known:
            count += applying.withdraw(reviewer.catalog, reviewer.settle, each, show)
            if forget:
                reviewer.log.remove(each)
    display.say(f"Withdrew {counted(count, 'verdict')}")


@contextmanager
def _stopped_by_signals(stopping: threading.Event) -> Iterator[None]:
    """The first signal lets the requests under way finish, and a second ends the process at once."""

    def stop(number: int, _: object) -> None:
        stopping.set()
        signal.signal(number, signal.SIG_DFL)

    before = {each: signal.signal(each, stop) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
