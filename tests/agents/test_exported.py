"""What `write_for_agents` leaves, as the real programs load it with no hook."""

from gitmem.agents.export.files import write_for_agents
from tests.test_agent_files import RULE, SCOPED, SKILL

OWN_FILES = {"claude-code": "CLAUDE.md", "gemini": "GEMINI.md"}


def test_the_block_the_rules_and_the_skills_load(agent):
    root = agent.repo.path
    write_for_agents(
        root,
        root / OWN_FILES.get(agent.name, "AGENTS.md"),
        [RULE],
        [SCOPED],
        [SKILL],
        dry_run=False,
    )
    first, second = agent.talk("Hello", agent.touch("billing/invoice.py"))
    assert RULE.text in first and "cut-a-release" in first and SCOPED.text in second
    assert (SCOPED.text in first) == (agent.name != "claude-code")
