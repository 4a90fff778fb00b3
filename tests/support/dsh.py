"""The real DSH, with a scripted model on loopback and a scratch home.

    with Dsh(folder, "segments: ...") as dsh:     # The body of a policy, a Plan, or None.
        session = dsh.session()
        session.command("/ob select code_review")
        child = dsh.script(call("read", file_path="a.txt"), "Looks fine.")
        main = session.run(delegate("subagent_code_review", child))
        assert child.tools == [...] and main.results[0].text == "Looks fine."

A script is a prompt that tells the model its steps. A step is a `call`, a list of calls, a text,
a `Reply`, or a function from the request to one of those.
"""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, chdir
from functools import cache
from pathlib import Path
from threading import Event
from unittest import mock
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

from deepseek_harness import DeepSeekHarness
from deepseek_harness.errors import HarnessError
from deepseek_harness_runtime import bundled_runtime_path

from obagent.hosts.scripted import Call, ScriptedModel

HERE = Path(__file__).parent
WEB_PRESETS = ["standard", "cordis", "ptc", "minimal"]
TIMEOUT = 90
# These add requests or uploads of their own, or know an address off this machine.
QUIET_ROWS = [
    "session-log-deepseek",
    "plugin-package-inventory-deepseek",
    "session-title-llm",
    "session-telemetry-otel",
]
WEB_SERVICE_ROWS = ["web-search-deepseek", "web-deepseek-api"]
# Without a sandbox DSH runs no code, and then a test of ours that refuses some proves nothing.
UNSANDBOXED_ROWS = [
    {"id": "sandbox-policy", "config": {"mode": "danger-full-access"}},
    {
        "id": "permission",
        "config": {
            "presets": {"workspace-write": {"sandbox": "danger-full-access", "approval": "ask"}}
        },
    },
]
NOWHERE = "http://127.0.0.1:9"


class DshError(Exception):
    """DSH didn't start, or refused to do something."""


def call(tool, /, **arguments):
    return Call(tool, arguments)


def delegate(tool, script):
    return call(tool, description="A task", prompt=script)


def nested(inner):
    """The same call, made from inside `run_code`."""
    code = f"return await tools[{json.dumps(inner.tool)}]({json.dumps(inner.arguments)})"
    return call("run_code", description="A nested call", code=code)


def refused(result):
    return result.is_error and "obagent: " in result.text


class Dsh:
    """One DSH home and workspace under `folder`. `rows` are further patch rows."""

    def __init__(
        self, folder, plan=None, *, profile="sdk", env=None, rows=(), home=None, workspace=None
    ):
        self.folder = Path(folder).resolve()
        self.home = Path(home or self.folder / "dsh-home")
        self.workspace = Path(workspace or self.folder / "workspace")
        self.user_home = self.folder / "user-home"
        for path in (self.home, self.workspace, self.user_home, self.folder / "tmp"):
            path.mkdir(parents=True, exist_ok=True)
        self.profile, self.env, self.rows = profile, env or {}, list(rows)
        self.model = ScriptedModel()
        self.stopped = Event()
        self.port = 0  # Web's. Set it to keep an open page connected across a restart.
        self._running, self._serving = ExitStack(), ExitStack()
        self.use(plan)

    def use(self, plan):
        """Enforce this plan from the next start on."""
        self.plan, self.patch = plan, None
        if plan is None:
            return
        from obagent.dsh import patch
        from support import compiled

        if isinstance(plan, str):
            with chdir(self.folder):
                self.plan = compiled(plan)
        # A fixture that outlives one test has no scratch home of its own.
        with mock.patch.dict(os.environ, HOME=str(self.user_home), XDG_STATE_HOME=""):
            self.patch = Path(patch(self.plan))

    def script(self, *steps):
        return self.model.script(*steps)

    def hang(self, request):
        """A step that gives no answer while DSH runs."""
        self.stopped.wait(TIMEOUT)
        return "Too late."

    def __enter__(self):
        self._serving.enter_context(self.model)
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self._serving.close()
        shutil.rmtree(self.user_home / ".cache", ignore_errors=True)  # DSH unpacks 80 MB there.

    def restart(self, plan=...):
        self.stop()
        if plan is not ...:
            self.use(plan)
        self.start()

    def stop(self):
        self._running.close()
        self.stopped.set()

    def start(self):
        self.stopped = Event()
        self._address = self.folder / "driver-address"
        self._address.unlink(missing_ok=True)
        if self.profile == "web":
            self._start_web()
        elif self.profile != "headless":  # That one is a process for each message.
            self._start_sdk()

    def _start_sdk(self):
        # The SDK lays `env` over this process's own, so `env -i` starts from nothing.
        variables = [f"{name}={value}" for name, value in self.environment().items()]
        launch = ("env", "-i", *variables, *self.command_line())
        self.sdk = DeepSeekHarness(
            cwd=str(self.workspace), request_timeout_seconds=TIMEOUT, _launch_args=launch
        )
        try:
            self._running.enter_context(self.sdk)
        except HarnessError as error:
            raise DshError(str(error)) from error

    def _start_web(self):
        log = self.folder / "web.log"
        process = subprocess.Popen(
            [*self.command_line(), "--no-open", "--port", str(self.port)],
            cwd=self.workspace,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            stdout=self._running.enter_context(log.open("w")),
            stderr=subprocess.STDOUT,
        )
        self._running.callback(process.wait)
        self._running.callback(process.terminate)
        address = re.compile(r"http://127\.0\.0\.1:\d+\S*")
        wait_until(lambda: process.poll() is not None or address.search(log.read_text()))
        if process.poll() is not None:
            raise DshError(log.read_text())
        self.url = address.search(log.read_text())[0]  # For a browser.

    def environment(self):
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.user_home),
            "TMPDIR": str(self.folder / "tmp"),
            "DSH_HOME": str(self.home),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": self.model.url,
            "DEEPSEEK_API_KEY": "scripted",
            "HTTPS_PROXY": NOWHERE,
            "NO_PROXY": "127.0.0.1,localhost",
            **self.env,
        }

    def command_line(self):
        driver = {"address": str(self._address), "secret": uuid4().hex}
        rows = [{"id": id, "disabled": True} for id in QUIET_ROWS]
        rows += [{"id": id, "config": {"baseURL": NOWHERE}} for id in WEB_SERVICE_ROWS]
        read_only = self.env.get("DSH_PERMISSION_MODE") == "read-only"
        rows += [] if read_only or _sandbox_works() else UNSANDBOXED_ROWS
        inserted = [{"id": "test-driver", "name": str(HERE / "driver.mjs"), "config": driver}]
        if self.profile == "web":
            rows.append({"id": "workspace-controller", "disabled": True})
            inserted.append({"id": "web-shim", "name": str(HERE / "web_shim.mjs")})
        own = self.folder / "test.patch.json"
        own.write_text(json.dumps([*rows, {"insert": inserted}, *self.rows]))
        patches = [part for path in (self.patch, own) if path for part in ("--patch", str(path))]
        return [_runtime(), "--profile", self.profile, *patches]

    def js(self, source, **values):
        """Run the body of an async function inside DSH. It sees `ctx` and `values`."""
        wait_until(self._address.exists)
        body = json.dumps({"source": source, "values": values}).encode()
        with build_opener(ProxyHandler({})).open(self._address.read_text(), body, TIMEOUT) as reply:
            answer = json.load(reply)
        if "error" in answer:
            raise DshError(answer["error"])
        return answer["value"]

    def add_tool(self, name):
        """Register a global tool now, as an MCP server that connects late does."""
        source = """ctx.get('tools').register({
          name, description: name, parameters: { type: 'object', properties: {} },
          output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
          execute: async () => `${name} ran`,
        })"""
        self.js(source, name=name)

    def session(self, preset=None, cwd=None):
        """Open a session. Only web has presets, and sessions in other folders."""
        if self.profile == "headless":
            return Session(self, None)
        if self.profile == "web":
            request = {"cwd": str(cwd or self.workspace)} | (
                {"agentPreset": preset} if preset else {}
            )
            source = "return (await ctx.get('sessionController').create(request)).sessionId"
            return Session(self, self.js(source, request=request))
        session = self.sdk.start_session()
        try:
            session.get_working_directory()  # This creates its agent.
        except HarnessError as error:  # A DSH that fails to start may still have said hello.
            self.sdk.close()  # It says why on its way out.
            raise DshError("\n".join([str(error), *self.sdk.client._stderr_lines])) from error
        return Session(self, session.id)


class Session:
    """It outlives `Dsh.restart()`: the next use resumes it."""

    def __init__(self, dsh, id):
        self.dsh, self.id, self._start = dsh, id, dsh.stopped

    def js(self, source, **values):
        """Like `Dsh.js`, and `agent` is this session's."""
        if self._start is not self.dsh.stopped:
            if self.dsh.profile == "web":
                self.dsh.js("await ctx.get('sessionController').resolveAgent(id)", id=self.id)
            else:
                self.dsh.sdk.resume_session(self.id)
            self._start = self.dsh.stopped
        source = f"const agent = ctx.get('agents').get(id)\n{source}"
        return self.dsh.js(source, id=self.id, **values)

    def command(self, line):
        """Run a slash command. Return its `kind` (success or error) and `text`."""
        source = "ctx.get('commands').execute(agent, line, [], new AbortController().signal)"
        return self.js(f"return (await {source})?.result", line=line)

    def run(self, *steps):
        """Send a script, and wait for the agent and its children. `error` says why it failed."""
        script = self.dsh.script(*steps)
        script.error = (self._headless if self.dsh.profile == "headless" else self._send)(script)
        return script

    def child(self, tool, *steps):
        """Have `tool` start a child with these steps. Its script's `parent` is the parent's."""
        script = self.dsh.script(*steps)
        script.parent = self.run(delegate(tool, script))
        return script

    def _send(self, text):
        return self.js(
            """
            let failure = null
            const stop = ctx.on('agent/error', (event) => {
              if (event.agent === agent) failure = event.error.message
            })
            const { createUserMessage } = await ctx.get('loader').import('@deepseek-ai/dsh-llm')
            const content = [{ type: 'text', text }]
            agent.followup(createUserMessage({ content, source: { kind: 'user' } }))
            do await agent.whenIdle()
            while (await ctx.get('subagents')?.waitForChildren(agent) || agent.status !== 'idle')
            stop()
            await ctx.get('sessions').flush(agent.session)
            return failure
            """,
            text=text,
        )

    def _headless(self, script):
        done = subprocess.run(
            [*self.dsh.command_line(), *(["--session-id", self.id] if self.id else []), script],
            cwd=self.dsh.workspace,
            env=self.dsh.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        self.id = script.session if script.requests else self.id
        return done.stderr or f"exit {done.returncode}" if done.returncode else None


def approving(session, outcome):
    """Answer this session's approval requests, and keep their reasons in `agent.asked`."""
    session.js(
        """
        agent.asked = []
        agent.ctx.on('approval/request', async ({ reason }) => {
          agent.asked.push(reason)
          return outcome
        }, { prepend: true })
        """,
        outcome=outcome,
    )
    return session


def with_bundles(dsh, *names):
    manifest = dsh.home / "profiles" / "sdk" / "package.json"
    app = '"@deepseek-ai/dsh-sdk-app"'
    bundles = [app, *(f'"@deepseek-ai/dsh-experimental-{name}"' for name in names)]
    manifest.write_text(manifest.read_text().replace(app, ", ".join(bundles)))
    dsh.restart()
    return dsh


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


@cache
def _runtime():
    return str(bundled_runtime_path())


@cache
def _sandbox_works():
    """It needs bubblewrap, and hides /tmp, where a checkout may have installed DSH itself."""
    probe = ["bwrap", "--ro-bind", "/", "/", "--tmpfs", "/tmp", "test", "-e", _runtime()]
    return (
        bool(shutil.which("bwrap")) and subprocess.run(probe, capture_output=True).returncode == 0
    )
