"""The settings of the reader, and what `connect` says about it before it may run."""

from dataclasses import dataclass, field

from gitmem.agents.one_shot import MODELS
from gitmem.agents.profiles import Profile
from gitmem.records.errors import InvalidInput
from gitmem.store.folders import settings_file
from gitmem.store.settings import read_table

ONLY_WHAT_IS_RECORDED = "only what the agent records is kept"


@dataclass(frozen=True)
class CaptureSettings:
    """`models` maps an agent to the model that it reads with."""

    read: bool = True
    daily_calls: int = 100
    daily_pairs: int = 200
    timeout_seconds: int | float = 120
    models: dict = field(default_factory=dict)  # type: ignore[type-arg]


def read_settings() -> CaptureSettings:
    return read_table("capture", CaptureSettings)


def is_turned_off() -> bool:
    """With settings that cannot be read, prompts wait until the user has mended them."""
    try:
        return not read_settings().read
    except InvalidInput:
        return False


def notice(agent: Profile) -> str:
    if agent.name not in MODELS:
        return (
            f"gitmem cannot ask {agent.title}'s model to read your prompts, so "
            f"{ONLY_WHAT_IS_RECORDED}, unless you set up a [model] of your own"
        )
    return (
        f"to keep the rules that you type, gitmem passes your prompts back to {agent.title} "
        f"({MODELS[agent.name]}, with no tools) in the background, on your account. That is about "
        f"2,000 tokens a call, and at most {CaptureSettings.daily_calls} calls a day in a project. "
        "It also compares the memories that are not in English. "
        f"To turn it off, put `read = false` under [capture] in {settings_file()}"
    )
