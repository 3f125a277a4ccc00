"""The folders outside a repository that gitmem uses."""

import os
from pathlib import Path

import platformdirs


def user_store_folder() -> Path:
    default = platformdirs.user_data_path("gitmem", appauthor=False) / "user.git"
    return Path(os.environ.get("GITMEM_USER_STORE") or default).absolute()


def cache_folder() -> Path:
    return platformdirs.user_cache_path("gitmem", appauthor=False)


def model_folder() -> Path:
    # Not fastembed's default, the temp folder, which is emptied at a reboot.
    return Path(os.environ.get("GITMEM_MODEL_DIR") or cache_folder() / "models").absolute()


def hub_cache(models: Path, name: str) -> Path:
    """Where the hub's client keeps one model's files."""
    return models / f"models--{name.replace('/', '--')}"


def shipped(name: str) -> Path:
    """`templates` or `hooks`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def settings_file() -> Path:
    default = platformdirs.user_config_path("gitmem", appauthor=False) / "settings.toml"
    return Path(os.environ.get("GITMEM_SETTINGS") or default)
