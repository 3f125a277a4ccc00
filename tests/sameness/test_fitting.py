import json

import pytest

from gitmem.remember.sameness.evidence import gather
from gitmem.remember.sameness.fitting import fit
from tests.benchmarks.sameness.refit import WEIGHTS, training_pairs


def test_the_committed_weights_are_those_that_a_refit_gives():
    """Checks the scores that need no model: they share the features, and are quick to fit."""
    examples = [(gather(pair.a, [pair.b], None)[0], pair.label) for pair in training_pairs()]
    committed = json.loads(WEIGHTS.read_text())["lexical"]
    for score, weights in fit(examples).items():
        assert weights == pytest.approx(committed[score], abs=0.01), "run the benchmark's --refit"
