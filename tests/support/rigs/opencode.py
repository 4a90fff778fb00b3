import json

from support import write
from support.dsh import NOWHERE, call
from support.rigs import OWN_CHILD, Rig

# By default OpenCode asks about these, and with nobody to ask that ends the turn.
SETTINGS = {
    "$schema": "https://opencode.ai/config.json",
    "permission": {"read": "allow", "external_directory": "allow"},
    "experimental": {"continue_loop_on_deny": True},
}


class OpenCodeRig(Rig):
    name, program = "opencode", "opencode"
    models = ("scripted/big", "scripted/small")

    def __init__(self, folder, files=None, settings=SETTINGS):
        super().__init__(folder, files)
        self.home = self.user_home / ".config" / "opencode"
        self.own_settings = write(self.home / "opencode.json", json.dumps(settings, indent=2))
        self.settings = self.user_home / ".opencode" / "opencode.jsonc"

    def __enter__(self):
        super().__enter__()
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "scripted"},
            "models": {"big": {}, "small": {"variants": {"low": {"effort": "low"}}}, "gpt-5": {}},
        }
        models = {"provider": {"scripted": provider}, "enabled_providers": ["scripted"]}
        settings = {"$schema": SETTINGS["$schema"], "model": self.models[0], "snapshot": False}
        write(self.folder / "models.json", json.dumps(settings | models))
        return self

    def environment(self):
        return super().environment() | {
            "OPENCODE_CONFIG": str(self.folder / "models.json"),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",  # It installs a package into each folder of settings.
            "HTTPS_PROXY": NOWHERE,
            "NO_PROXY": "127.0.0.1,localhost",
        }

    def start(self, prompt, cwd, env, bypass, arguments=()):
        argv = ["opencode", "run", "--title", "A test", *["--auto"] * bypass, *arguments]
        return self.execute([*argv, prompt], cwd, env)

    def delegate(self, id, script, **more):
        kind = "explore" if id == OWN_CHILD else id  # `general` is a built-in entry too.
        return call("task", subagent_type=kind, description="A task", prompt=script, **more)

    def read(self, path):
        return call("read", filePath=str(path))

    def write(self, path, text="new"):
        return call("write", filePath=str(path), content=text)

    def grep(self, pattern, **more):
        return call("grep", pattern=pattern, **more)

    def glob(self, pattern):
        return call("glob", pattern=pattern)

    def bash(self, line):
        return call("bash", command=line)

    def fetch(self, url):
        return call("webfetch", url=url)

    def search(self):
        return call("websearch", query="anything")
