"""Roles of our own, and a real HTTPS hub on loopback that serves them.

    from support.hub import hub, role  # `hub` is a fixture.

    hub.publish(role("scribe", optional=["web.search"]))
    plan = compiled(hub.settings() + "entries: {scribe: {role: team/scribe}}")
    hub.stop()

A role is a dict of its files' bytes. Digests and archives are made here with the standard
library alone, so they check the product rather than repeat it.
"""

import gzip
import hashlib
import io
import json
import ssl
import tarfile
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme
import yaml

PUBLISHER = "com.example"
KINDS = ("required", "optional", "denied")


def role(
    name="scribe",
    version="1.0.0",
    *,
    publisher=PUBLISHER,
    prompt="Take careful notes.\n",
    mode="append",
    required=("filesystem.read", "room.message"),
    optional=(),
    denied=(),
    isolation=None,
    limits=None,
    skills=("take-notes",),
    files=None,
    edit=None,
):
    """Return a role's files. `files` adds, replaces or (None) removes; `edit` gets the manifest."""

    def requests(ids):
        return [{"id": id, "reason": f"The work calls for {id}."} for id in ids]

    id = f"{publisher}/{name}"
    manifest = {
        "apiVersion": "rolehub.dev/v1alpha1",
        "kind": "AgentRole",
        "metadata": {
            "id": id,
            "name": name,
            "publisher": publisher,
            "version": version,
            "displayName": name.title(),
            "description": f"Does the work of a {name}, with care.",
            "license": "MIT",
            "tags": ["office"],
        },
        "spec": {
            "prompt": {"path": "prompt.md", "mode": mode},
            "skills": [{"name": one, "path": f"skills/{one}", "required": True} for one in skills],
            "capabilities": dict(
                zip(KINDS, map(requests, (required, optional, denied)), strict=True)
            ),
            "isolation": {
                "scope": "session",
                "context": "workspace",
                "filesystem": "workspace-write",
                "network": "unrestricted",
                **(isolation or {}),
            },
            "limits": limits or {"maxTurns": 12},
            "secrets": [],
            "evals": {"path": "evals/cases.yaml"},
        },
    }
    if edit:
        edit(manifest)
    suite = {
        "apiVersion": "rolehub.dev/evals/v1alpha1",
        "kind": "RoleEvalSuite",
        "metadata": {"role": id, "version": version},
        "cases": [
            {"id": kind, "category": kind, "input": {"prompt": "Begin."}, "expect": {}}
            for kind in ("positive", "adversarial")
        ],
    }
    texts = {
        "role.yaml": yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True),
        "prompt.md": prompt,
        "evals/cases.yaml": yaml.safe_dump(suite, sort_keys=False),
        **{
            f"skills/{one}/SKILL.md": f"---\nname: {one}\ndescription: How to {one}.\n---\n\nSteps.\n"
            for one in skills
        },
        **(files or {}),
    }
    return {
        path: text.encode() if isinstance(text, str) else text
        for path, text in texts.items()
        if text is not None
    }


def write_role(files, folder):
    for path, data in files.items():
        (Path(folder) / path).parent.mkdir(parents=True, exist_ok=True)
        (Path(folder) / path).write_bytes(data)
    return Path(folder)


def path_hub(*roles, folder="roles", **keys):
    """Write the roles into a `path` hub, and return the policy's line for it, as `team`."""
    for files in roles:
        write_role(files, Path(folder) / _metadata(files)["name"])
    return _hubs_line({"team": {"path": folder, "trustedPublishers": [PUBLISHER], **keys}})


def canonical(value):
    return (json.dumps(value, indent=2, ensure_ascii=False, sort_keys=True) + "\n").encode()


def lock_of(files, order=None):
    """`order` lists the paths; the default is right for names of ASCII letters."""
    metadata = _metadata(files)
    content = {
        "role": {
            "id": metadata["id"],
            "version": metadata["version"],
            "manifestDigest": _hash(canonical(yaml.safe_load(files["role.yaml"]))),
        },
        "files": [
            {"path": path, "size": len(files[path]), "sha256": _hash(files[path])}
            for path in order or sorted(files, key=lambda path: path.lower().split("/"))
        ],
    }
    return {"lockVersion": 1, "bundleDigest": _hash(canonical(content)), **content}


def locked(files, order=None):
    return files | {"bundle.lock.json": canonical(lock_of(files, order))}


def digest_of(files):
    return lock_of(files)["bundleDigest"]


def archive_of(files, name="scribe", extra=(), format=tarfile.USTAR_FORMAT):
    """Pack the files under `name`/. Each of `extra` is the attributes of one more, empty, entry."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as tar:
        for path, data in files.items():
            header = tarfile.TarInfo(f"{name}/{path}")
            header.size = len(data)
            tar.addfile(header, io.BytesIO(data))
        for attributes in extra:
            header = tarfile.TarInfo()
            for key, value in attributes.items():
                setattr(header, key, value)
            tar.addfile(header)
    return gzip.compress(buffer.getvalue(), mtime=0)


def row_of(files, order=None):
    manifest, lock = yaml.safe_load(files["role.yaml"]), lock_of(files, order)
    metadata, requests = manifest["metadata"], manifest["spec"]["capabilities"]
    return metadata | {
        "trust": "reference" if metadata["publisher"] == PUBLISHER else "community",
        "portability": "universal",
        "path": metadata["id"],
        "url": f"https://roles.example.com/{metadata['name']}",
        "manifestDigest": lock["role"]["manifestDigest"],
        "bundleDigest": lock["bundleDigest"],
        "capabilities": {kind: [one["id"] for one in requests[kind]] for kind in KINDS},
    }


def catalog_of(rows):
    return {"apiVersion": "rolehub.dev/catalog/v1alpha2", "generatedBy": "tests", "roles": [*rows]}


class Hub:
    """Serves `rows` as /index.json, and `pages`: bytes, or a function of the request's handler.

    `requests` lists the paths that were asked for. Clients need `SSL_CERT_FILE=hub.ca_file`.
    """

    def __init__(self, scratch):
        authority, context = certificates()
        self.ca_file = str(Path(scratch) / "ca.pem")
        authority.cert_pem.write_to_path(self.ca_file)
        self.rows, self.pages, self.requests = {}, {}, []
        self.stopped = threading.Event()
        self.server = _Server(("127.0.0.1", 0), _Handler)
        self.server.hub = self
        self.server.socket = context.wrap_socket(
            self.server.socket, server_side=True, do_handshake_on_connect=False
        )
        self.port = self.server.server_port
        self.url = f"https://localhost:{self.port}"
        threading.Thread(target=self.server.serve_forever, args=(0.005,), daemon=True).start()

    def publish(self, files, *, archive=None, order=None, **row):
        """List a role, in place of any other version. `row` overrides what the catalog says."""
        name, version = (_metadata(files)[key] for key in ("name", "version"))
        self.rows[name] = row_of(files, order) | row
        path = f"/{name}-{version}.role.tgz"
        self.pages[path] = archive_of(locked(files, order), name) if archive is None else archive
        return path

    def keys(self, **keys):
        return {
            "catalogUrl": f"{self.url}/index.json",
            "archiveUrlTemplate": self.url + "/{name}-{version}.role.tgz",
            "trustedPublishers": [PUBLISHER],
            **keys,
        }

    def settings(self, name="team", **keys):
        """Return one line of policy that sets this hub. `official` is sent to loopback as well."""
        official = self.keys(catalogUrl=f"{self.url}/empty.json")
        return _hubs_line({"official": official, name: self.keys(**keys)})

    def stop(self):
        if not self.stopped.is_set():
            self.stopped.set()
            self.server.shutdown()
            self.server.server_close()


def answer(status, **headers):
    """A page with no body, such as `answer(302, Location=...)`."""
    return lambda request: request.reply(b"", status, headers)


def on_disk(folder="."):
    """Return all that is under a folder, to show that a command left it as it was."""
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in Path(folder).rglob("*")
    }


@pytest.fixture
def hub(tmp_path_factory, monkeypatch):
    served = Hub(tmp_path_factory.mktemp("hub"))
    monkeypatch.setenv("SSL_CERT_FILE", served.ca_file)
    yield served
    served.stop()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        pass  # Clients hang up on purpose.


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        hub = self.server.hub
        hub.requests.append(self.path)
        catalogs = {"/index.json": hub.rows.values(), "/empty.json": ()}
        if callable(page := hub.pages.get(self.path)):
            page(self)
        elif page is not None:
            self.reply(page)
        elif self.path in catalogs:
            self.reply(json.dumps(catalog_of(catalogs[self.path])).encode())
        else:
            self.reply(b"", 404)

    def reply(self, body, status=200, headers=None):
        """A header that is None is left out."""
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@cache
def certificates():
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost", "127.0.0.1").configure_cert(context)
    return authority, context


def _hubs_line(hubs):
    return f"hubs: {json.dumps(hubs)}\n"


def _metadata(files):
    return yaml.safe_load(files["role.yaml"])["metadata"]


def _hash(data):
    return hashlib.sha256(data).hexdigest()
