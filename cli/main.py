"""The `offermatch` command."""

import os
import sys
from typing import Annotated

import typer

from offermatch.cli import (
    auditing,
    catalogs,
    comparing,
    converting,
    display,
    doctor,
    evaluating,
    matching,
    model_review,
    models,
    serving,
    shops,
    similar,
    streaming,
)
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.interpreter import tune_for_batches

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    streaming.demo,
    matching.match,
    comparing.compare,
    matching.extract,
    converting.convert,
    streaming.worker,
    streaming.publish,
    serving.serve,
    models.train,
    evaluating.evaluate,
    models.triton_repository,
    doctor.doctor,
):
    app.command()(command)
for report in (auditing.audit, similar.similar, similar.groups):
    catalogs.app.command()(report)
app.add_typer(catalogs.app, name="catalog")
app.add_typer(shops.app, name="shop")
app.add_typer(model_review.app, name="model-review")
app.add_typer(serving.reviewers, name="reviewer")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        display.say(version("offermatch"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Match e-shop offers to products. Start with `offermatch demo`."""


def main() -> None:
    # The matrices are small, and idle BLAS threads spin on the cores that the other steps need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    tune_for_batches()
    try:
        app()
    except OffermatchError as error:
        display.warn(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        remedy = "Check the path, its permissions and the free disk space."
        if "libgomp" in str(error) or "libomp" in str(error):
            remedy = "LightGBM needs OpenMP: install libgomp1 on Linux, or libomp on macOS."
        display.warn(f"Error: {error}. {remedy}")
        sys.exit(1)
