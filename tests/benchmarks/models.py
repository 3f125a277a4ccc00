"""Settles which models a run uses. A write does without a missing one, which would skew it."""

import argparse
import os

from gitmem.index.models import entailment
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.store.folders import cache_folder


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-entailment", action="store_true", help="judge writes without the entailment model"
    )


def prepare(options: argparse.Namespace) -> None:
    if options.no_entailment:
        # The daemon and every other child process inherit this.
        os.environ["GITMEM_MODEL_DIR"] = str(cache_folder() / "models-without-entailment")
        return
    try:
        entailment.load(download=True, show=True)
    except ModelUnavailable as cause:
        raise SystemExit(f"{cause}\nTo run without that model, give --no-entailment.") from None
    entailment.release()
