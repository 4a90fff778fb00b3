import shutil

from support.dsh import Dsh, call, delegate
from support.rigs import OWN_CHILD, Rig


class DshRig(Rig):
    name = "dsh"
    models = ("deepseek-official/deepseek-flash", "deepseek-official/deepseek-v4-pro")

    def __init__(self, folder, files=None):
        super().__init__(folder, files)
        self.home = self.user_home / ".dsh"
        self.settings = self.home / "cordis.patch.yml"

    def __enter__(self):
        super().__enter__()
        self.dsh = Dsh(self.folder, profile="headless", home=self.home, workspace=self.project)
        self.dsh.model = self.model
        self.dsh._address = self.folder / "driver-address"
        self._stack.callback(shutil.rmtree, self.user_home / ".cache", ignore_errors=True)
        return self

    def environment(self):
        return super().environment() | self.dsh.environment()

    def start(self, prompt, cwd, env, bypass):
        full_access = {"id": "sandbox-policy", "config": {"mode": "danger-full-access"}}
        self.dsh.rows = [full_access] if bypass else []
        return self.execute([*self.dsh.command_line(), prompt], cwd, env)

    def delegate(self, id, script):
        if id == OWN_CHILD:
            return call("subagent", description="A task", prompt=script, run_in_background=False)
        return delegate(f"subagent_{id}", script)

    def read(self, path):
        return call("read", file_path=str(path))

    def write(self, path, text="new"):
        return call("write", file_path=str(path), content=text)

    def grep(self, pattern):
        return call("grep", pattern=pattern)

    def glob(self, pattern):
        return call("glob", pattern=pattern)

    def bash(self, line):
        return call("bash", command=line, description="A command")

    def fetch(self, url):
        return call("web_fetch", url=url)

    def search(self):
        return call("web_search", queries=["anything"])
