import time

import pytest

from gitmem.remember.sameness import compare
from tests.sameness.relations import NO_MODELS, relations

SAME = [
    ("Use pnpm.", "use PNPM"),
    ("Don't deploy on Fridays!", "Do not deploy on Fridays."),
    ("Note that the timeout is 30 seconds.", "The timeout is thirty seconds"),
    ("The timeout is half an hour.", "The timeout is 30 min."),
    ("Uploads are capped at 1 GB.", "Uploads are capped at 1024 MB."),
    ("Workers get 2 GiB of memory.", "Workers get 2048 MiB of memory."),
    ("Audio is sampled at 16 kHz.", "Audio is sampled at 16000 Hz."),
    ("The uplink is 10 Gbit/s.", "The uplink is 10,000 Mbit/s."),
    ("Tokens last a quarter of an hour.", "Tokens last 15 minutes."),
    ("The sync runs hourly.", "The sync runs every 60 minutes."),
    ("Standup is at 5pm.", "Standup is at 17:00."),
    ("Before deploying, run the tests.", "Run the tests before deploying."),
    ("We support Linux and macOS.", "We support macOS and Linux."),
    ("The prod DB is Postgres.", "The production database is PostgreSQL."),
    ("不要提交密钥。", "不要提交密钥"),
]
NOT_SAME = [
    ("Logs are kept for 14 days.", "Logs are kept for 14 days in staging."),
    ("Logs are kept for 1 month.", "Logs are kept for 30 days."),
    ("The job runs every hour.", "The job runs an hour."),
    ("The cache is on.", "The cache was on."),
    ("The cache is on.", "The cache is on?"),
    ("You must rebase.", "You should rebase."),
    ("No, deploy on Friday.", "No deploy on Friday."),
    ("Don't deploy. On Fridays run tests.", "Don't deploy on Fridays. Run tests."),
    ("Never delete just the logs.", "Never delete the logs."),
    ("The branch is dev.", "The branch is development."),
    ("Go with plan A.", "Go with plan."),
    ("A few tests fail.", "Few tests fail."),
    ("Run lint and then test.", "Run test and then lint."),
    ("```\nif a:\n    b()\n    c()\n```", "```\nif a:\n    b()\nc()\n```"),
]
SIMILAR = [
    ("Logs are retained for 14 days.", "We keep logs for two weeks."),
    ("Never commit secrets to the repository.", "Keep credentials out of git."),
    ("Uploads are limited to 25 MB.", "The maximum upload size is 25 megabytes."),
    ("The API gateway calls the auth service.", "The auth service is called by the API gateway."),
    ("The staging database is at db-old:5432.", "Staging's DB host is db-old, port 5432."),
    ("Prices exclude VAT.", "VAT is not included in prices."),
]
CONFLICTS = [
    ("Postgres listens on port 5432.", "Postgres listens on port 5433.", "5432 against 5433"),
    ("The database is at db-old:5432.", "The database is at db-new:5432.", "db-old against db-new"),
    ("Use Python 3.10.", "Use Python 3.1.", "3.10 against 3.1"),
    ("Logs are kept for 14 days.", "Log retention is 90 days.", "14 days against 90 days"),
    ("Workers get 2 GiB of memory.", "Workers get 2 MiB of memory.", "2 GiB against 2 MiB"),
    (
        "Billing > Limits: Retry a charge 3 times.",
        "Billing > Limits: Retry a charge 5 times.",
        "3 times against 5 times",
    ),
    ("Session timeout: 30 minutes", "Session timeout: 45 minutes", "30 minutes against 45 minutes"),
    ("Retry failed uploads.", "Never retry failed uploads.", "one is negated"),
    ("Caching is enabled.", "Caching is disabled.", "one is negated"),
    ("The bucket is public.", "The bucket is private.", "public against private"),
    ("Migrate before deploying.", "Migrate after deploying.", "the order is reversed"),
    ("The API calls the worker.", "The worker calls the API.", "the roles are swapped"),
    ("Use Postgres, not Redis.", "Use Redis, not Postgres.", "the choice is reversed"),
    ("Copy the backups from S3.", "Copy the backups to S3.", "from against to"),
    ("Use pnpm to install packages.", "Install packages with yarn.", "pnpm against yarn"),
    ("Alice owns billing.", "Bob owns billing.", "Alice against Bob"),
    ("Only admins can delete projects.", "Anyone can delete projects.", "only against anyone"),
    ("Dark mode is on by default.", "Dark mode is off by default.", "one is negated"),
    (
        "Startup is slow because of the pandas import.",
        "The pandas import is not why startup is slow.",
        "one denies the cause or the remedy",
    ),
]
SHUFFLED = [
    (
        "The mobile team reviews the changes that the platform team proposes.",
        "The platform team reviews the changes that the mobile team proposes.",
    ),
    (
        "Logs of the gateway feed the nightly report on errors of the scheduler.",
        "Errors of the scheduler feed the nightly report on logs of the gateway.",
    ),
]
RELATED = [
    ("Staging runs in eu-west-1.", "Production runs in us-east-1."),
    ("We support Linux.", "We support macOS."),
    ("The error rate in March was 2%.", "The error rate in April was 3%."),
    ("The build took 6 minutes last week.", "The build took 9 minutes last month."),
    ("p95 latency is 320 ms.", "p99 latency is 900 ms."),
    ("PROJ-221 is blocked on the vendor.", "PROJ-305 is blocked on the vendor."),
    ("worker 3 wrote item 7", "worker 3 wrote item 8"),
    ("worker 3 wrote item 3", "worker 3 wrote item 4"),
    ("worker 3 wrote item 7", "worker 7 wrote item 3"),
    ("Service billing-12 listens on 8012", "Service billing-13 listens on 8013"),
    ("The billing service retries twice.", "The search service retries twice."),
    ("Never use npm.", "Never use yarn."),
    (
        "Backend guidelines > Writing tests for the service: Keep each test short and focused",
        "Backend guidelines > Writing tests for the service: Give each test a clear name",
    ),
    ("数据库端口是5432", "数据库端口是5433"),
    ("不要提交密钥", "要提交密钥"),
    ("Der Cache ist aktiv.", "Der Cache ist nicht aktiv."),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_same_with_or_without_a_model(one, other, models):
    assert relations(one, other, models) == relations(one, other, NO_MODELS) == {"same"}


@pytest.mark.parametrize(("one", "other"), NOT_SAME)
def test_any_detail_rules_out_same(one, other, models):
    assert "same" not in relations(one, other, models)


@pytest.mark.parametrize(("one", "other"), SIMILAR)
def test_rewordings_are_similar(one, other, models):
    assert relations(one, other, models) == {"similar"}


@pytest.mark.parametrize(("one", "other", "reason"), CONFLICTS)
def test_conflicts_come_with_a_reason(one, other, reason, models):
    assert relations(one, other, models) == {"conflict"}
    assert compare(one, [other], *models)[0].reason == reason
    assert relations(one, other, NO_MODELS).isdisjoint({"same", "similar"})


@pytest.mark.parametrize(("one", "other"), RELATED)
def test_look_alikes_are_only_related(one, other, models):
    assert relations(one, other, models) == {"related"}
    assert relations(one, other, NO_MODELS) <= {"related", "unrelated"}


@pytest.mark.parametrize(("one", "other"), SHUFFLED)
def test_the_same_words_in_other_roles_are_no_rewording(one, other, models):
    assert relations(one, other, models).isdisjoint({"same", "similar"})


def test_verdicts_keep_the_order_of_the_candidates(models):
    others = ["Buttons are green.", "the API is on port 80", "The API is on port 81."]
    verdicts = compare("The API is on port 80.", others, *models)
    assert [verdict.relation for verdict in verdicts] == ["unrelated", "same", "conflict"]
    assert compare("The API is on port 80.", [], *models) == []


def test_plain_conflicts_are_found_without_a_model():
    assert relations("The API is on port 80.", "The API is on port 81.", NO_MODELS) == {"conflict"}


def test_the_model_is_called_at_most_three_times(embed):
    batches = []

    def counting(texts):
        batches.append(texts)
        return embed(texts)

    compare("Logs are kept for a week.", [text for pair in SIMILAR for text in pair], counting)
    assert len(batches) <= 3


def test_a_change_deep_in_a_long_text_is_found(models):
    steps = [f"Step {number} checks the queue." for number in range(200)]
    one, other = (" ".join([*steps, f"The timeout is {n} seconds.", *steps]) for n in (30, 60))
    assert compare(one, [other], *models)[0].reason == "30 seconds against 60 seconds"


@pytest.mark.parametrize(
    "unit", ["a", "5 ", "x.y ", "Redis not ", "\n", "`", "-", "缓存", "9", "\ud800"]
)
@pytest.mark.parametrize("length", [1, 300, 1100, 100_000])
def test_odd_texts_take_bounded_time(unit, length):
    text = (unit * length)[:length]
    start = time.process_time()
    verdicts = compare(text, [f"{text} but {number}" for number in range(10)], None)
    assert time.process_time() - start < 1
    assert "same" not in {verdict.relation for verdict in verdicts}
