"""The real agents, each run with an empty environment, a scratch home and the mock model."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from gitmem.agents.profiles.readers.command import SYSTEM_PROMPT
from gitmem.store import timeouts
from tests.agents.mock_model import Call, serving
from tests.repos import Repo

SECONDS = 120
# Every request of the reader has this, and must not take a step that is meant for the conversation.
NOTHING_TO_KEEP = {SYSTEM_PROMPT: "[]"}
_BASE_URL = "model_providers.mock.base_url"


def installed(program):
    # npm does not always link Cline's, since two of its packages claim the name.
    if program == "cline":
        return str(Path(os.environ["AGENT_PROGRAMS"], "node_modules", "cline", "bin", program))
    return str(Path(os.environ["AGENT_PROGRAMS"], "node_modules", ".bin", program))


class Program:
    can_be_asked_to_go_on = True

    def __init__(self, repo, home):
        self.repo, self.home = repo, Repo(home)
        (home / "tmp").mkdir(exist_ok=True)
        # gitmem is not on this PATH: the hooks have to find it. The agents come first, so that the
        # reader starts these and no others.
        folders = [Path(installed(program)).parent for program in ("claude", "cline")]
        folders += [Path(shutil.which(tool)).parent for tool in ("node", "git", "sh")]
        self.env = {
            "PATH": os.pathsep.join(map(str, dict.fromkeys([*folders, "/usr/bin", "/bin"]))),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "GITMEM_MODEL_DIR": os.environ["GITMEM_MODEL_DIR"],
        }

    def run(self, program, *arguments, **variables):
        command = [installed(program), *map(str, arguments)]
        ran = timeouts.run(
            command, timeout=SECONDS, env=self.env | variables, folder=self.repo.path
        )
        assert ran.returncode == 0, (ran.stdout + ran.stderr).decode()
        return ran.stdout.decode()

    def connect(self, *options):
        self.repo.run("connect", self.name, *options)

    def python(self, *arguments, **variables):
        """Run gitmem's own Python as from the person's shell."""
        command, env = [sys.executable, *arguments], self.env | variables
        ran = timeouts.run(command, timeout=SECONDS, env=env, folder=self.repo.path)
        assert ran.returncode == 0, (ran.stdout + ran.stderr).decode()
        return ran.stdout.decode()

    def conversation(self):
        """What a hook would know of the provider: its payload, and its variables."""
        return {}, {}

    def talk(self, prompt, *steps, resume=False, options=()):
        """The text of each request that the model got."""
        with serving(steps, NOTHING_TO_KEEP) as model:
            self.use(model.url)
            self.start(prompt, resume, options)
        assert model.requests and not model.steps, model.steps
        return model.requests


class ClaudeCode(Program):
    name = "claude-code"

    def use(self, url):
        self.env |= {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def start(self, prompt, resume=False, options=()):
        allowed = "Bash,Read,Edit,Write,Agent,mcp__gitmem,mcp__plugin_gitmem_gitmem"
        self.run(
            "claude",
            *("--permission-mode", "acceptEdits", "--allowedTools", allowed, *options),
            *["-c"] * resume,
            *("-p", prompt),
        )

    def compact_then(self, prompt):
        self.talk("/compact", resume=True)
        return self.talk(prompt, resume=True)[-1]

    def shell(self, command):
        return Call("Bash", {"command": command})

    def touch(self, path):
        return Call("Read", {"file_path": str(self.repo.path / path)})

    def create(self, path, text):
        return Call("Write", {"file_path": str(self.repo.path / path), "content": text})

    def tool(self, name, **arguments):
        return Call(f"mcp__gitmem__{name}", arguments)


class Codex(Program):
    name = "codex"

    def __init__(self, repo, home):
        super().__init__(repo, home)
        self.env["MOCK_KEY"] = "dummy"
        self.config = self.home.write(
            ".codex/config.toml",
            # A real model takes its time, but the mock would call a tool before its server is up.
            "mcp_optional_startup_grace_ms = 30000\n"
            'model = "gpt-5.5"\nmodel_provider = "mock"\n[analytics]\nenabled = false\n'
            '[model_providers.mock]\nname = "mock"\nwire_api = "responses"\nenv_key = "MOCK_KEY"\n'
            'base_url = "http://127.0.0.1:1/v1"\n'
            f'[projects."{repo.path}"]\ntrust_level = "trusted"\n',
        )

    def use(self, url):
        self.config.write_text(re.sub(r"http://127.0.0.1:\d+", url, self.config.read_text()))

    def ask(self, method, **params):
        """One call to the server behind Codex's own screens."""
        hello = {"clientInfo": {"name": "test", "version": "1"}}
        messages = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "initialized"},
            {"id": 2, "method": method, "params": params},
        ]
        with (
            serving([]) as model,
            subprocess.Popen(
                [installed("codex"), "-c", f'{_BASE_URL}="{model.url}/v1"', "app-server"],
                cwd=self.repo.path,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            ) as server,
        ):
            limit = threading.Timer(SECONDS, server.terminate)
            limit.start()
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            reply = next(r for r in map(json.loads, server.stdout) if r.get("id") == 2)
            limit.cancel()
        assert "result" in reply, reply
        return reply["result"]

    def hooks(self):
        return self.ask("hooks/list", cwds=[str(self.repo.path)])["data"][0]["hooks"]

    def trust_hooks(self):
        """What /hooks does when the user agrees, with Codex's own keys and hashes."""
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self.hooks()}
        edit = {"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}
        self.ask("config/batchWrite", edits=[edit])

    def connect(self, *options):
        super().connect(*options)
        self.trust_hooks()

    def start(self, prompt, resume=False, options=()):
        flags = ("--sandbox", "workspace-write", *options)
        self.run("codex", "exec", *flags, *["resume", "--last"] * resume, prompt)

    def compact_then(self, prompt):
        small = ("-c", "model_auto_compact_token_limit=50")
        return self.talk(prompt, resume=True, options=small)[-1]

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})

    def touch(self, path):
        return Call(
            "apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n+\n*** End Patch"
        )

    def create(self, path, text):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch")

    def tool(self, name, **arguments):
        return Call(name, arguments, "mcp__gitmem")


class Gemini(Program):
    name = "gemini"

    def __init__(self, repo, home):
        super().__init__(repo, home)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        self.home.write(".gemini/settings.json", json.dumps(settings))
        self.home.write(".gemini/trustedFolders.json", json.dumps({str(repo.path): "TRUST_FOLDER"}))

    def use(self, url):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}

    def start(self, prompt, resume=False, options=()):
        self.run(
            "gemini",
            *("--approval-mode", "yolo", "-m", "gemini-2.5-flash", *options),
            *["--resume", "latest"] * resume,
            *("-p", prompt),
        )

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def touch(self, path):
        return Call("read_file", {"file_path": str(self.repo.path / path)})

    def create(self, path, text):
        return Call("write_file", {"file_path": str(self.repo.path / path), "content": text})

    def tool(self, name, **arguments):
        return Call(f"mcp_gitmem_{name}", arguments)


class Copilot(Program):
    name = "copilot"

    def conversation(self):
        usage = {"isByok": True, "providerType": "anthropic", "model": self.env["COPILOT_MODEL"]}
        record = json.dumps({"type": "session.usage_record", "data": {"usage": usage}})
        self.home.write(".copilot/session-state/one/events.jsonl", record)
        return {"session_id": "one"}, {}

    def use(self, url):
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "claude-sonnet-4.5",
        }

    def start(self, prompt, resume=False, options=()):
        flags = ("--allow-all", *["--continue"] * resume, *options)
        self.run("copilot", *flags, "-p", prompt, COPILOT_ALLOW_ALL="true")

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def touch(self, path):
        return Call("view", {"path": str(self.repo.path / path)})

    def create(self, path, text):
        return Call("create", {"path": str(self.repo.path / path), "file_text": text})

    def tool(self, name, **arguments):
        return Call(f"gitmem-{name}", arguments)


class Qwen(Gemini):
    name = "qwen-code"

    def __init__(self, repo, home):
        Program.__init__(self, repo, home)
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        self.home.write(".qwen/settings.json", json.dumps(settings))

    def use(self, url):
        self.env |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "m"}

    def conversation(self):
        digest = hashlib.sha256(f"openai\0{self.env['OPENAI_BASE_URL']}".encode()).hexdigest()
        return {}, {"QWEN_CODE_MODEL_IDENTITY": f"m@{digest[:8]}"}

    def start(self, prompt, resume=False, options=()):
        self.run("qwen", "--yolo", *options, *["--continue"] * resume, "-p", prompt)

    def tool(self, name, **arguments):
        return Call(f"mcp__gitmem__{name}", arguments)


class OpenCode(Program):
    name = "opencode"
    can_be_asked_to_go_on = False

    def use(self, url):
        options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
        mock = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        settings = {"autoupdate": False, "model": "mock/m", "provider": {"mock": mock}}
        self.home.write(".config/opencode/opencode.json", json.dumps(settings))
        self.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}

    def conversation(self):
        return {"model": "mock/m", "base_url": "http://127.0.0.1"}, {}

    def start(self, prompt, resume=False, options=()):
        flags = ("--auto", "--title", "Test", *options, *["--continue"] * resume)
        self.run("opencode", "run", *flags, *prompt.split())  # it would quote a word with spaces

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def touch(self, path):
        return Call("read", {"filePath": str(self.repo.path / path)})

    def create(self, path, text):
        return Call("write", {"filePath": str(self.repo.path / path), "content": text})

    def tool(self, name, **arguments):
        return Call(f"gitmem_{name}", arguments)


class Cline(Program):
    name = "cline"
    can_be_asked_to_go_on = False

    def use(self, url):
        name = "openai-compatible"
        settings = {"provider": name, "apiKey": "dummy", "model": "m", "baseUrl": f"{url}/v1"}
        saved = {"settings": settings, "updatedAt": "2026-01-01T00:00:00Z", "tokenSource": "manual"}
        providers = {"version": 1, "lastUsedProvider": name, "providers": {name: saved}}
        self.home.write(".cline/data/settings/providers.json", json.dumps(providers))
        self.env |= {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_SESSION_BACKEND_MODE": "local"}

    def conversation(self):
        session = {"provider": "openai-compatible", "model": "m"}
        self.home.write(".cline/data/sessions/one/one.json", json.dumps(session))
        return {"session_id": "one"}, {}

    def start(self, prompt, resume=False, options=()):
        # Cline waits only three seconds for a hook, which a cold start on a busy machine can take.
        self.python("-m", "gitmem", "daemon", "start")
        self.run("cline", "--act", *options, f"{prompt} ")  # one word would be taken for a command

    def shell(self, command):
        return Call("run_commands", {"commands": [command]})

    def touch(self, path):
        return Call("read_files", {"files": [{"path": str(self.repo.path / path)}]})

    def create(self, path, text):
        return Call("editor", {"path": str(self.repo.path / path), "new_text": text})

    def tool(self, name, **arguments):
        return Call(f"gitmem__{name}", arguments)


PROGRAMS = [ClaudeCode, Codex, Gemini, Copilot, Qwen, OpenCode, Cline]
