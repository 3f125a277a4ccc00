"""What the rest of gitmem relies on the judge for."""

from collections import Counter
from itertools import combinations

import pytest

from tests.benchmarks.sameness.judging import groups, nearest_verdicts
from tests.benchmarks.sameness.pairs import read_findings
from tests.sameness.relations import relations

FAILED_FACT = "The staging database is at db-old:5432"
REWORDINGS = [
    "Staging's DB host is {host}, port {port}.",
    "Connect to {host}:{port} for the staging database.",
    "staging db: {host}:{port}",
    "For staging, point your database client at {host}:{port}.",
    "{host}:{port} is where the staging database lives.",
    "The staging Postgres runs on {host}, port {port}.",
    "You can reach the staging DB at {host} on port {port}.",
    "Use {host}:{port} when you need the staging database.",
    "Staging uses the database at {host}:{port}.",
    "The database for the staging environment is hosted on {host}:{port}.",
    "FYI the staging database can be found at `{host}:{port}`.",
    "Database (staging): host {host}, port {port}",
    "In staging, the DB listens on {host}:{port}.",
    "The address of the staging database is {host}:{port}.",
    "Staging data is stored in the database on {host}:{port}.",
]
CORRECTIONS = [
    ("db-new", 5432),
    ("db-old", 5433),
    ("db-old-2", 5432),
    ("pg-staging", 5432),
    ("db2.internal", 5432),
    ("10.0.3.7", 5432),
    ("atlas", 5432),
    ("localhost", 5432),
    ("db", 5432),
]
TEMPLATES = [
    "worker {} finished batch {}",
    "memory {} from writer {}",
    "Shard {} was moved to rack {}.",
    "note {} of session {}",
    "Writer {} says fact number {}",
    "process {} wrote entry {}",
]
DECISION = "Keep sessions in Postgres, not Redis: they must survive a failover."
MUSINGS = [
    "maybe Redis for sessions?",
    "Should we keep sessions in Redis?",
    "should we keep sessions in Redis",
    "Perhaps we could keep sessions in Redis.",
    "I wonder if sessions should be stored in Redis.",
    "What if we kept sessions in Redis instead of Postgres",
    "Idea: keep sessions in Redis.",
    "Not sure whether to keep sessions in Redis.",
    "We might keep sessions in Redis.",
    "Keep sessions in Redis? Need to think about it.",
]


@pytest.mark.parametrize("wording", REWORDINGS)
def test_a_failed_fact_is_known_in_other_words(wording, models):
    text = wording.format(host="db-old", port=5432)
    assert relations(FAILED_FACT, text, models) <= {"same", "similar"}


@pytest.mark.parametrize(("host", "port"), CORRECTIONS)
def test_a_correction_is_never_taken_for_the_failed_fact(host, port, any_models):
    for wording in REWORDINGS:
        text = wording.format(host=host, port=port)
        assert relations(FAILED_FACT, text, any_models).isdisjoint({"same", "similar"}), text


def misses(finding, *models):
    """How many rewordings are left out of the largest group, and how many others are let in."""
    count = len(finding.rewordings)
    group = groups([*finding.rewordings, *finding.others], *models)
    [(largest, size)] = Counter(group[:count]).most_common(1)
    return count - size, group[count:].count(largest)


@pytest.mark.parametrize("finding", read_findings(), ids=lambda finding: finding.name)
def test_embeddings_alone_let_no_other_finding_in_and_raise_no_conflict(finding, embed):
    assert misses(finding, embed)[1] == 0
    texts = [*finding.rewordings, *finding.others]
    assert "conflict" not in {v.relation for _, _, v in nearest_verdicts(texts, embed)}


# Each takes seconds, so the rest are left to the benchmark.
@pytest.mark.parametrize("finding", read_findings()[::5], ids=lambda finding: finding.name)
def test_rewordings_form_one_group_that_other_findings_stay_out_of(finding, embed, read):
    assert sum(misses(finding, embed, read)) <= 1


@pytest.mark.parametrize("template", TEMPLATES)
def test_numbered_subjects_are_told_apart(template, any_models):
    texts = [template.format(*pair) for pair in ((3, 7), (3, 8), (4, 7), (7, 3), (3, 3), (12, 4))]
    for one, other in combinations(texts, 2):
        assert relations(one, other, any_models) <= {"related", "unrelated"}, (one, other)


@pytest.mark.parametrize("text", ["Keep sessions in Redis.", "Sessions should be stored in Redis"])
def test_a_rejected_choice_conflicts_with_the_decision(text, models):
    assert relations(DECISION, text, models) == {"conflict"}


def test_another_fact_on_the_subject_leaves_the_decision_alone(models):
    assert relations(DECISION, "Sessions expire after 30 minutes.", models) == {"related"}


@pytest.mark.parametrize("musing", MUSINGS)
@pytest.mark.parametrize(
    "claim", [DECISION, "Keep sessions in Postgres.", "Keep sessions in Redis."]
)
def test_a_musing_neither_disputes_nor_repeats_a_claim(claim, musing, any_models):
    assert relations(claim, musing, any_models) <= {"related", "unrelated"}
