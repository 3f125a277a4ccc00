"""Cline's plugin when gitmem is slow. Node runs it as Cline would, on a clock of its own."""

import json
import re
import shutil
import subprocess

import pytest

from gitmem.agents.connect.run import connect

# The hook answers once the file `go` is there. It blocks an act once, as a soft guard does.
HOOK = """
event=$(cat); while [ ! -e go ]; do sleep 0.02; done
case $event in *PreToolUse*npm*) mkdir seen && echo '{"blocks":true,"text":"Use pnpm"}';; esac
"""
CLINE = """
import { writeFileSync } from "node:fs";
import plugin from "./gitmem.mjs";

const wait = setTimeout;
let isSlow = true;
globalThis.setTimeout = (then, ms) => wait(then, ms < 3000 && isSlow ? 1 : 60000);
const go = () => (writeFileSync("go", ""), (isSlow = false));
plugin.setup({}, { cwd: ".", session: { sessionId: "s" } });
const answers = [];
for (const step of process.argv.slice(2)) {
  const toolCall = { toolName: step === "read" ? "read_files" : "run_commands" };
  const input = { commands: [step], files: ["a.py"] };
  if (step === "go") go();
  else answers.push(await plugin.hooks.beforeTool({ snapshot: {}, toolCall, input }));
}
go();
console.log(JSON.stringify(answers.map((one) => (one?.skip ? one.reason.slice(0, 11) : "runs"))));
"""
WAIT = "Nothing ran"


@pytest.mark.skipif(not (shutil.which("node") and shutil.which("sh")), reason="it needs Node")
@pytest.mark.parametrize(
    ("steps", "answers"),
    [
        ("npm go npm npm", [WAIT, "Use pnpm", "runs"]),
        ("read ls go ls", ["runs", WAIT, "runs"]),
        ("ls ls ls ls pwd", [WAIT, WAIT, WAIT, "runs", "runs"]),
    ],
)
def test_an_act_waits_for_a_late_check_but_not_for_ever(repo, tmp_path, steps, answers):
    connect("cline", repo.path)
    plugin = (repo.path / ".cline/plugins/gitmem.js").read_text()
    hook = f"const HOOK = {json.dumps(['sh', '-c', HOOK])};"
    (tmp_path / "gitmem.mjs").write_text(re.sub("const HOOK = .*", lambda _: hook, plugin))
    (tmp_path / "cline.mjs").write_text(CLINE)
    said = subprocess.check_output(["node", "cline.mjs", *steps.split()], cwd=tmp_path, timeout=90)
    assert json.loads(said) == answers
