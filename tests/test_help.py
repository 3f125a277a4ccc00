"""What `--help` lists first, and what is one step away."""

import re

import typer.main

from gitmem.cli.app import app
from gitmem.cli.commands.remember import RARE_OPTIONS

ROOT = typer.main.get_command(app)


def listed(shown):
    return set(re.findall(r"(?m)^[│|] ([a-z][a-z-]*) ", shown))


def test_help_lists_the_everyday_commands_and_says_where_the_rest_are(fresh):
    shown = fresh.run("--help")
    assert len(listed(shown)) == 22 and {"init", "remember", "review"} <= listed(shown)
    assert f"gitmem --help-all lists {len(ROOT.commands) - 22} more commands" in shown
    assert listed(fresh.run("--help-all")) == set(ROOT.commands)


def test_a_command_that_help_leaves_out_still_completes(fresh):
    completed = fresh.run(_GITMEM_COMPLETE="complete_bash", COMP_WORDS="gitmem p", COMP_CWORD="1")
    assert sorted(completed.split()) == ["pause", "pin", "policy", "propose", "publish", "purge"]


def test_the_rare_options_of_remember_have_a_panel_of_their_own(fresh):
    usual, rare = fresh.run("remember", "--help").split("Less often needed")
    assert "--supersedes" in usual and "--confidence" in rare and "--confidence" not in usual
    assert set(RARE_OPTIONS) <= {option.name for option in ROOT.commands["remember"].params}
