import json

from support import write
from support.dsh import NOWHERE, call
from support.rigs import OWN_CHILD, Rig

SETTINGS = {
    "permissions": {"allow": ["Bash", "Edit", "Monitor", "Read", "Skill", "WebFetch", "Write"]},
    "skipWebFetchPreflight": True,
}


class ClaudeCodeRig(Rig):
    name, program = "claude-code", "claude"
    models = ("anthropic/claude-opus-5-6", "anthropic/claude-haiku-5-5")

    def __init__(self, folder, files=None, settings=SETTINGS):
        super().__init__(folder, files)
        self.home = self.user_home / ".claude"
        self.settings = write(self.home / "settings.json", json.dumps(settings, indent=2))

    def environment(self):
        return super().environment() | {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_TMPDIR": str(self.folder / "tmp"),
            "ENABLE_TOOL_SEARCH": "false",  # Otherwise some tools are only named in a message.
            "HTTPS_PROXY": NOWHERE,
            "NO_PROXY": "127.0.0.1,localhost",
        }

    def start(self, prompt, cwd, env, bypass, arguments=()):
        mode = "bypassPermissions" if bypass else "manual"
        argv = ["claude", "-p", prompt, "--model", "claude-opus-5-6", "--permission-mode", mode]
        # Without the variable, root gets no bypass mode.
        return self.execute([*argv, *arguments], cwd, {"IS_SANDBOX": "1", **env})

    def delegate(self, id, script, **more):
        kind = "general-purpose" if id == OWN_CHILD else id
        more = {"run_in_background": False, **more}
        return call("Agent", subagent_type=kind, description="A task", prompt=script, **more)

    def read(self, path):
        return call("Read", file_path=str(path))

    def write(self, path, text="new"):
        return call("Write", file_path=str(path), content=text)

    def grep(self, pattern):
        return call("Grep", pattern=pattern, output_mode="content")

    def glob(self, pattern):
        return call("Glob", pattern=pattern)

    def bash(self, line):
        return call("Bash", command=line)

    def fetch(self, url):
        return call("WebFetch", url=url, prompt="Sum it up.")

    def search(self):
        return call("WebSearch", query="anything")
