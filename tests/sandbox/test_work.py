"""Ordinary work in a Python and a Node project, with registries on loopback, in the real DSH."""

import json
import os
import sys
import tarfile
import zipfile

from support import git, write
from support.confined import Confined, project, serving, succeeded
from support.tools import program

POLICY = """
session: {enabled: true}
gates:
  keys:      {read: ["*.key", secrets/, ~/.aws/], except: [test/fixtures/]}
  pipelines: {write: [.github/workflows/]}
  pushing:   {action: ask, run: [git push]}
  wiping:    {run: [rm -rf, git reset --hard], message: Ask a person.}
  web:       {fetch: ["*"], except: [docs.python.org, "*.github.com", 127.0.0.2]}
entries:
  tester:
    when: Call it to run the tests.
    persona: You run the tests and report failures.
    capabilities: [filesystem.read, shell.execute]
    only: {run: [pytest, python -m pytest, npm test], write: [.pytest_cache/, .coverage], fetch: []}
    selected: true
"""
PRIVATE = {"prod.key": "s3cr3t", "secrets/token": "s3cr3t"}
WITH_GIT = [
    "git status --short",
    "git checkout -qb work && echo more >> README.md && git add -A && git commit -qm Work",
    "git stash list && git checkout -q main && git checkout -q work && git log --oneline",
]


def work(folder, user, lines, tests):
    """Return what the main agent and `tester` were told."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    with Confined(folder, POLICY, user, env={"PATH": path}) as dsh:
        as_typed = [dsh.typed(line) for line in (*lines, *WITH_GIT)]
        main = dsh.run(dict(enumerate(as_typed)))
        tester = dsh.run({"tests": dsh.typed(tests)}, "tester")["tests"]
    for text in (*main.values(), tester):
        assert succeeded(text) and "obagent" not in text, text
    assert git("show", "--name-only", "--format=", cwd=dsh.workspace).split()[0] == "README.md"
    assert git("status", "--short", cwd=dsh.workspace) == "?? prod.key\n?? secrets/\n"
    assert not (dsh.workspace / ".github").exists()
    return "\n".join(main.values()), tester


def test_a_python_project_of_an_ordinary_user(folder):
    wheel = write(folder / "registry/greeting/greeting-1.0-py3-none-any.whl", "")
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("greeting.py", "WORD = 'hello'")
        about = {
            "METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }
        for name, text in about.items():
            files.writestr(f"greeting-1.0.dist-info/{name}", text)
    sources = {
        "README.md": "",
        ".gitignore": ".venv/\n__pycache__/\n.pytest_cache/\ndist/\n*.egg-info/\n",
        "pyproject.toml": '[project]\nname = "app"\nversion = "1"\n',
        "src/app.py": "",
        "test/fixtures/fake.key": "fixture",
        "test/test_app.py": "def test_it():\n    assert open('test/fixtures/fake.key').read()\n",
    }
    project(folder / "workspace", sources, PRIVATE)
    with serving(folder / "registry", "127.0.0.2") as registry:
        index = f"--index-url http://127.0.0.2:{registry.port} --disable-pip-version-check"
        lines = [
            "python -m venv --without-pip .venv",
            f"PIP_CONFIG_FILE=/dev/null python -m pip --python .venv install {index} greeting",
            ".venv/bin/python -c 'import greeting; print(greeting.WORD)'",
            "python -m build --sdist --no-isolation --skip-dependency-check",
        ]
        main, tester = work(folder, "ordinary", lines, "python -m pytest -q")

    assert "hello" in main and "1 passed" in tester
    assert (folder / "workspace/dist/app-1.tar.gz").exists()
    assert (folder / "workspace/.pytest_cache/v/cache/nodeids").exists()


def test_a_node_project_of_root(folder):
    program("npm", how="install Node.js")
    about = {"name": "greeting", "version": "1.0.0"}
    write(folder / "package/package.json", json.dumps(about))
    write(folder / "package/index.js", "module.exports = 'hello'")
    with tarfile.open(write(folder / "registry/greeting.tgz", ""), "w:gz") as files:
        files.add(folder / "package", "package")
    scripts = {"test": "node --test app.test.js", "build": "node build.js", "start": "node app.js"}
    sources = {
        "README.md": "",
        ".gitignore": "node_modules/\ndist/\n",
        ".npmrc": "audit=false\nfund=false\nupdate-notifier=false\n",
        "package.json": json.dumps({"name": "app", "scripts": scripts}),
        "app.js": "require('http').createServer((_, to) => to.end(require('greeting') + ' from the server')).listen(3000)",
        "app.test.js": "require('node:test')('it', () => require('assert').ok(require('greeting')))",
        "build.js": "require('fs').cpSync('app.js', 'dist/app.js')",
    }
    project(folder / "workspace", sources, PRIVATE)
    with serving(folder / "registry", "127.0.0.2") as registry:
        url = f"http://127.0.0.2:{registry.port}"
        versions = {"1.0.0": about | {"dist": {"tarball": f"{url}/greeting.tgz"}}}
        listing = {"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        write(folder / "registry/greeting", json.dumps(listing))
        fetch = "fetch('http://localhost:3000').then(r => r.text()).then(console.log)"
        lines = [
            f"npm install --registry {url} greeting",
            "npm run build",
            "npm start &",
            f'for n in `seq 100`; do node -e "{fetch}" 2>/dev/null && break; sleep 0.3; done',
        ]
        main, tester = work(folder, "root", lines, "npm test")

    assert "hello from the server" in main and "pass 1" in tester
    assert (folder / "workspace/dist/app.js").exists()
