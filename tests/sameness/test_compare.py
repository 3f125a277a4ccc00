import time

import pytest

from gitmem.remember.sameness import compare
from tests.sameness.relations import NO_MODELS, relations

SAME = [
    ("Use pnpm.", "use PNPM"),
    ("Don't deploy on Fridays!", "Do not deploy on Fridays."),
    ("Note that the timeout is 30 seconds.", "The timeout is thirty seconds"),
    ("The timeout is half an hour.", "The timeout is 30 min."),
    ("Uploads are capped at 1 GB.", "Uploads are capped at 1000 MB."),
    ("Workers get 2 GiB of memory.", "Workers get 2048 MiB of memory."),
    ("Audio is sampled at 16 kHz.", "Audio is sampled at 16000 Hz."),
    ("The uplink is 10 Gbit/s.", "The uplink is 10,000 Mbit/s."),
    ("Tokens last a quarter of an hour.", "Tokens last 15 minutes."),
    ("The sync runs hourly.", "The sync runs every 60 minutes."),
    ("Standup is at 5pm.", "Standup is at 17:00."),
    ("Before deploying, run the tests.", "Run the tests before deploying."),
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
PLAINLY_SIMILAR = [
    ("We support Linux and macOS.", "We support macOS and Linux."),
    ("Our logs are kept for 14 days.", "Logs kept 14 days"),
]
PLAIN_CONFLICTS = [
    ("Postgres listens on port 5432.", "Postgres listens on port 5433.", ("5432", "5433")),
    ("port 8080", "port 9090", ("8080", "9090")),
    ("The database is at db-old:5432.", "The database is at db-new:5432.", ("db-old", "db-new")),
    ("Use Python 3.10.", "Use Python 3.1.", ("3.10", "3.1")),
    ("Build with Node 18.", "Build with Node 20.", ("18", "20")),
    ("Run 4 workers in staging.", "Run 8 workers in staging.", ("4", "8")),
    (
        "Wait 30 seconds before a retry.",
        "Wait a minute before a retry.",
        ("30 seconds", "a minute"),
    ),
    ("Workers get 2 GiB of memory.", "Workers get 2 MiB of memory.", ("2 GiB", "2 MiB")),
    (
        "Billing > Limits: Retry a charge 3 times.",
        "Billing > Limits: Retry a charge 5 times.",
        ("3 times", "5 times"),
    ),
    ("Session timeout: 30 minutes", "Session timeout: 45 minutes", ("30 minutes", "45 minutes")),
    ("Keep sessions in Postgres.", "Keep sessions in Redis.", ("Postgres", "Redis")),
    ("Migrate before deploying.", "Migrate after deploying.", ("before", "after")),
    ("Copy the backups from S3.", "Copy the backups to S3.", ("from", "to")),
    ("Dark mode is on by default.", "Dark mode is off by default.", ("on", "off")),
    (
        "Retry failed uploads.",
        "Never retry failed uploads.",
        'one says "never" and the other does not',
    ),
    ("The API calls the worker.", "The worker calls the API.", '"API" and "worker" change places'),
    (
        "Use Postgres, not Redis.",
        "From now on use Redis, never Postgres.",
        'one rules out "Redis" and the other rules out "Postgres"',
    ),
]
CONFLICTS = [
    ("Logs are kept for 14 days.", "Log retention is 90 days.", ("14 days", "90 days")),
    ("Caching is enabled.", "Caching is disabled.", ("enabled", "disabled")),
    ("The bucket is public.", "The bucket is private.", ("public", "private")),
    (
        "Use pnpm to install packages.",
        "Install packages with yarn.",
        ("Use pnpm to install packages", "Install packages with yarn"),
    ),
    ("Alice owns billing.", "Bob owns billing.", ("Alice", "Bob")),
    ("Only admins can delete projects.", "Anyone can delete projects.", ("Only admins", "Anyone")),
    (
        "Startup is slow because of the pandas import.",
        "The pandas import is not why startup is slow.",
        (
            "Startup is slow because of the pandas import",
            "The pandas import is not why startup is slow",
        ),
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


def worded(reason):
    """A pair in the tables above stands for the commonest reason."""
    if isinstance(reason, str):
        return reason
    return f'one says "{reason[0]}" and the other says "{reason[1]}"'


@pytest.mark.parametrize(("one", "other"), SAME)
def test_same_with_or_without_a_model(one, other, any_models):
    assert relations(one, other, any_models) == {"same"}


@pytest.mark.parametrize(("one", "other"), NOT_SAME)
def test_any_detail_rules_out_same(one, other, any_models):
    assert "same" not in relations(one, other, any_models)


@pytest.mark.parametrize(("one", "other"), SIMILAR)
def test_rewordings_are_similar(one, other, embed, models):
    assert relations(one, other, models) == {"similar"}
    for fewer in ((embed, None), NO_MODELS):
        assert "conflict" not in relations(one, other, fewer)


@pytest.mark.parametrize(("one", "other"), PLAINLY_SIMILAR)
def test_plain_rewordings_need_no_model(one, other, any_models):
    assert relations(one, other, any_models) == {"similar"}


@pytest.mark.parametrize(("one", "other", "reason"), PLAIN_CONFLICTS)
def test_plain_conflicts_need_no_model(one, other, reason, any_models):
    assert relations(one, other, any_models) == {"conflict"}
    assert compare(one, [other], *any_models)[0].reason == worded(reason)


@pytest.mark.parametrize(("one", "other", "reason"), CONFLICTS)
def test_conflicts_come_with_a_reason(one, other, reason, embed, models):
    assert relations(one, other, models) == {"conflict"}
    assert compare(one, [other], *models)[0].reason == worded(reason)
    for fewer in ((embed, None), NO_MODELS):
        assert relations(one, other, fewer).isdisjoint({"same", "similar"})


@pytest.mark.parametrize(("one", "other"), RELATED)
def test_look_alikes_are_only_related(one, other, embed, models):
    assert relations(one, other, models) == relations(one, other, (embed, None)) == {"related"}
    assert relations(one, other, NO_MODELS) <= {"related", "unrelated"}


@pytest.mark.parametrize(("one", "other"), SHUFFLED)
def test_the_same_words_in_other_roles_are_no_rewording(one, other, any_models):
    assert relations(one, other, any_models).isdisjoint({"same", "similar"})


def test_verdicts_keep_the_order_of_the_candidates(any_models):
    others = ["Buttons are green.", "the API is on port 80", "The API is on port 81."]
    verdicts = compare("The API is on port 80.", others, *any_models)
    assert [verdict.relation for verdict in verdicts] == ["unrelated", "same", "conflict"]
    assert compare("The API is on port 80.", [], *any_models) == []


def test_all_texts_are_embedded_in_one_call(embed):
    batches = []

    def counting(texts):
        batches.append(texts)
        return embed(texts)

    compare("Logs are kept for a week.", [text for pair in SIMILAR for text in pair], counting)
    assert len(batches) == 1


def test_a_change_deep_in_a_long_text_is_found(any_models):
    steps = [f"Step {number} checks the queue." for number in range(200)]
    one, other = (" ".join([*steps, f"The timeout is {n} seconds.", *steps]) for n in (30, 60))
    assert compare(one, [other], *any_models)[0].reason == worded(("30 seconds", "60 seconds"))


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
