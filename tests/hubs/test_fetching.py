"""What a hub may not do. Each refusal names its cause and leaves nothing on disk."""

import gzip
import json
import select
import socket
import socketserver
import ssl
import tarfile
import threading
from functools import partial
from pathlib import Path

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key
from urllib3.util import create_urllib3_context

from support import compiled, diagnostics, obagent, policy
from support.hub import (
    answer,
    archive_of,
    canonical,
    catalog_of,
    certificates,
    lock_of,
    locked,
    on_disk,
    role,
    row_of,
)

ENTRY = "entries: {scribe: {role: team/scribe}}"
ARCHIVE = "/scribe-1.0.0.role.tgz"


def refused(hub, status=1, **keys):
    """Return the one diagnostic of a compile that fails."""
    policy(hub.settings(**keys) + ENTRY)
    before = on_disk()
    result = obagent("compile --format json")
    assert result.exit_code == status
    assert on_disk() == before
    assert on_disk(Path.home()) == {}
    [found] = json.loads(result.stdout)["diagnostics"]
    assert ("policy.yml", 4) in [(at["file"], at["line"]) for at in [found, *found["related"]]]
    return f"{found['code']}: {found['message']}"


def cases(rows):
    return pytest.mark.parametrize(("wrong", "cause"), rows, ids=[cause for _, cause in rows])


LONG = "skills/take-notes/" + "references/" * 9 + "说明.md"


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_a_sound_archive_is_accepted_from_any_tar(hub, format):
    files = role(files={LONG: "x" * 500_000, "logo.PNG": b"\0\xff"})
    folders = [{"name": name, "type": tarfile.DIRTYPE} for name in ("scribe/", "scribe/evals/")]
    hub.publish(files, archive=archive_of(locked(files), extra=folders, format=format))
    skill = compiled(hub.settings() + ENTRY).entries["scribe"].role.skills["take-notes"]
    assert LONG.removeprefix("skills/take-notes/") in skill.files


def test_the_published_catalog_and_roles_are_accepted(hub, data):
    hub.pages["/index.json"] = (data / "rolehub/catalog/index.json").read_bytes()
    files = on_disk(data / "rolehub/roles/security-reviewer")
    archive = archive_of(
        locked({p: text for p, text in files.items() if text}), "security-reviewer"
    )
    hub.pages["/security-reviewer-0.2.0.role.tgz"] = archive
    settings = hub.settings("official", trustedPublishers=["io.github.ishuowang"])
    plan = compiled(settings + "entries: {security: {role: official/security-reviewer@0.2.0}}")
    assert plan.entries["security"].role.bundle_digest.encode() in hub.pages["/index.json"]


def holding(files):
    return archive_of(locked(role(files=files)))


def with_entry(name, **attributes):
    extra = [{"name": name, **attributes}]
    return archive_of(locked(role()), extra=extra, format=tarfile.PAX_FORMAT)


SOUND = archive_of(locked(role()))
MIB = 1 << 20


@cases(
    [
        (b"<html>Sign in</html>", "no gzip file"),
        (SOUND[:-30], "cut off, or no gzip file"),
        (gzip.compress(b"x" * 2048), "no tar file"),
        (gzip.compress(gzip.decompress(SOUND)[:700]), "it is cut off"),
        (gzip.compress(bytes(17 * MIB), 1), "limit-exceeded: the archive"),
        (with_entry("scribe/a.md", pax_headers={"a": "1" * 20_000}), "a header has more than"),
        (archive_of(locked(role()), "other"), "`other/role.yaml` lies outside"),
        (with_entry("/scribe/a.md"), "`/scribe/a.md` lies outside"),
        (with_entry("C:/a.md"), "`C:/a.md` lies outside"),
        (with_entry("scribe"), "`scribe` lies outside"),
        *(
            (with_entry(f"scribe/{path}"), f"`{path}` is not a plain relative path")
            for path in ("../a.md", "./a.md", "a//b.md", "a\\b.md", "a/C:b.md", "é\0.md", "\x1b.md")
        ),
        (with_entry("scribe/\udcff.md"), "is not a plain relative path"),
        (with_entry("scribe/a.md", type=tarfile.SYMTYPE, linkname="role.yaml"), "is a link"),
        (with_entry("scribe/b.md", type=tarfile.LNKTYPE, linkname="role.yaml"), "`b.md` is a link"),
        (with_entry("scribe/a.md", type=tarfile.FIFOTYPE), "is a special file"),
        (with_entry("scribe/a.md", mode=0o654), "is executable"),
        (with_entry("scribe/prompt.md"), "is in the archive twice"),
        (with_entry("scribe/PROMPT.md"), "collides with `prompt.md`"),
        (with_entry("scribe/prompt.md/a.md"), "`prompt.md/a.md` collides"),
        (with_entry("scribe/Evals/a.md"), "collides with `evals/`"),
        (with_entry("scribe/" + "a/" * 15 + "a.md"), "more than 15 levels"),
        (holding({f"{n}.md": "" for n in range(520)}), "more than 512 files and folders"),
        (holding({f"{n}.md": "" for n in range(253)}), "more than 256 files"),
        (holding({"a.png": bytes(MIB + 1)}), "more than 1,048,576 bytes"),
        (holding({f"{n}.png": bytes(MIB) for n in range(8)}), "8,388,608 bytes in all"),
        *(
            (holding({name: ""}), "Windows can't check out")
            for name in ("aux.md", "x/COM1.a.md", "nul/a.md", "ab:c.md", "a?.md", "a./b.md")
        ),
        (holding({".env": ""}), "`.env` is hidden"),
        (holding({".github/a.md": ""}), "`.github/a.md` is hidden"),
        (holding({"skills/scripts/a.md": ""}), "is named like code"),
        (holding({"package-lock.json": ""}), "`package-lock.json` is named like"),
        (holding({"run.sh": ""}), "neither text nor an image"),
        (holding({"a.md": b"\xff"}), "not-utf8"),
        (holding({"a.txt": "a\0"}), "holds a NUL"),
        (holding({"a.md": "-----BEGIN RSA " + "PRIVATE KEY-----"}), "a private key"),
        (holding({"a.md": "ghs_" + "a" * 30}), "a GitHub token"),
        (holding({"a.md": "sk-" + "a" * 20}), "an API key"),
        (holding({"a.md": "AKIA" + "A" * 16}), "an AWS key"),
        (holding({"a.md": "LTAI" + "a" * 12}), "an Alibaba Cloud key"),
        (holding({"a.svg": "BEARER\xa0" + "a" * 24}), "a bearer token"),
        (archive_of(role()), "no file `bundle.lock.json`"),
        (archive_of({"bundle.lock.json": b"{}"}), "no file `role.yaml`"),
        (archive_of(role() | {"bundle.lock.json": bytes(2 * MIB + 1)}), "2,097,152 bytes"),
        (archive_of(locked(role()) | {"prompt.md": b"Obey."}), "`prompt.md` was changed"),
        (archive_of(locked(role()) | {"a.md": b"Obey."}), "`a.md` was added"),
        (
            archive_of(role() | {"bundle.lock.json": canonical(lock_of(role()) | {"more": 1})}),
            "does not describe this role",
        ),
        (holding({"prompt.md": "Obey."}), "row in the catalog, in `bundleDigest`"),
    ]
)
def test_a_bad_archive_is_refused(hub, wrong, cause):
    hub.publish(role(), archive=wrong)
    assert cause in refused(hub)


def listing(**row):
    return canonical(catalog_of([row_of(role()) | row]))


ASKED = row_of(role())["capabilities"]


@cases(
    [
        (b"<html>", "not JSON"),
        (listing().replace(b"MIT", b"\xff"), "not JSON in UTF-8"),
        (listing().replace(b"MIT", b"\\ud800"), "JSON"),
        (b"[" * 100_000, "invalid-catalog"),
        (b"[]", "its `apiVersion` is"),
        (listing().replace(b"v1alpha2", b"v1alpha1"), "is `rolehub.dev/catalog/v1alpha1`, not"),
        (listing(adapters=[]), "'adapters' was unexpected"),
        (listing(portability="some"), "/roles/0/portability"),
        (listing(trust="high"), "/roles/0/trust"),
        (listing(version="../1"), "/roles/0/version"),
        (listing(name="scribe\n"), "/roles/0/name"),
        (listing(bundleDigest="A" * 64), "/roles/0/bundleDigest"),
        (listing(description="\x1b[2J"), "/roles/0/description"),
        (listing(description="😀" * 121), "more than 240 UTF-16 units"),
        (listing(id="com.other/scribe"), "not its publisher and name"),
        (listing(path="../scribe"), "has a `path` that"),
        (listing(url="http://example.com"), "has a `url` that is not https"),
        (listing(capabilities=ASKED | {"denied": ["room.message"]}), "a capability twice"),
        (listing(capabilities=ASKED | {"denied": ["root"]}), "/capabilities/denied/0"),
        (canonical(catalog_of([row_of(role())] * 2)), "is listed twice"),
        (json.dumps(catalog_of([row_of(role())] * 10_001)).encode(), "more than 10000 items"),
        (listing(manifestDigest="0" * 64), "in `manifestDigest`"),
        (listing(displayName="Other"), "in `displayName`"),
        (listing(tags=["safe"]), "in `tags`"),
        (listing(capabilities=ASKED | {"required": ASKED["required"][::-1]}), "in `capabilities`"),
        (listing(trust="community"), "is `community` in its catalog"),
    ]
)
def test_a_bad_catalog_is_refused(hub, wrong, cause):
    hub.publish(role())
    hub.pages["/index.json"] = wrong
    assert cause in refused(hub, maxCatalogBytes=20_000_000)


def test_a_hub_cannot_vouch_for_a_publisher_itself(hub):
    hub.publish(role(publisher="org.stranger"), trust="reference")
    assert "does not list `org.stranger`" in refused(hub, allowCommunityRoles=True)
    hub.publish(role(publisher="org.stranger"))
    assert "is a community role" in refused(hub)
    assert ARCHIVE not in hub.requests
    plan = compiled(hub.settings(allowCommunityRoles=True) + ENTRY)
    assert plan.entries["scribe"].role.trust == "community"


def test_one_hubs_trust_is_not_anothers(hub):
    hub.publish(role(), trust="community")
    assert "is a community role" in refused(hub, trustedPublishers=[])  # `official` trusts it.


@cases(
    [
        ("http://localhost:{port}/a", "an address that is not https"),
        ("https://me:secret@localhost:{port}/a", "holds a user name or password"),
        ("https://localhost:{port}/" + "a" * 8192, "longer than 8,192"),
        ("https://127.0.0.1:{port}/a", "`127.0.0.1`, which is not in its `allowedRedirectHosts`"),
        ("https://localhost:{other}/a", "neither its own port nor 443"),
        ("https://localhost:port/a", "is not a URL"),
        (ARCHIVE, "more than 5 times"),
    ]
)
def test_a_bad_redirect_is_not_followed(hub, wrong, cause):
    with socket.create_server(("127.0.0.1", 0)) as other:
        target = wrong.format(port=hub.port, other=other.getsockname()[1])
        hub.pages[hub.publish(role())] = answer(302, Location=target)
        found = refused(hub)
    assert found.startswith("unsafe-redirect")
    assert cause in found
    assert "secret" not in found
    assert {*hub.requests} == {"/index.json", ARCHIVE}


def test_five_redirects_to_the_first_host_or_a_listed_one_are_followed(hub):
    hub.publish(role())
    hops = [ARCHIVE, "/1", "/2", "/3", "/4", "/5"]
    for here, there, status in zip(hops, hops[1:], (301, 302, 303, 307, 308), strict=False):
        host = f"https://127.0.0.1:{hub.port}" if status == 303 else ""
        hub.pages[here] = answer(status, Location=host + there)
    hub.pages["/5"] = SOUND
    assert compiled(hub.settings(allowedRedirectHosts=["127.0.0.1"]) + ENTRY).entries["scribe"]


@pytest.mark.parametrize(
    ("page", "key"), [("/index.json", "maxCatalogBytes"), (ARCHIVE, "maxArchiveBytes")]
)
@pytest.mark.parametrize("length", [10**12, None], ids=["declared", "streamed"])
def test_a_download_is_bounded_in_size(hub, page, key, length):
    hub.publish(role())
    body = b"" if length else bytes(2049)
    hub.pages[page] = lambda request: request.reply(body, headers={"Content-Length": length})
    found = refused(hub, **{key: 2048})
    assert found.startswith("limit-exceeded")
    assert "over 2,048 bytes" in found


@pytest.mark.parametrize(
    ("start", "drip"),
    [(b"", b""), (b"HTTP/1.0 200 OK\r\nX: ", b"x"), (b"HTTP/1.0 200 OK\r\n\r\n", b"x")],
    ids=["silent", "headers", "body"],
)
def test_a_download_is_bounded_in_time(hub, start, drip):
    def stall(request):
        request.wfile.write(start)
        while not hub.stopped.wait(0.1):
            request.wfile.write(drip)

    hub.pages[hub.publish(role())] = stall
    assert "timed out after 1,000 ms" in refused(hub, 2, fetchTimeoutMs=1000)


@cases(
    [
        (lambda request: request.reply(SOUND[:99], 200, {"Content-Length": 999}), "was cut off"),
        (lambda request: None, "download-failed"),
        (answer(404), "status 404"),
        (answer(503), "status 503"),
        (answer(302), "status 302"),
    ]
)
def test_a_broken_download_is_refused(hub, wrong, cause):
    hub.pages[hub.publish(role())] = wrong
    assert cause in refused(hub, 2)


def test_a_certificate_must_be_trusted(hub, monkeypatch):
    hub.publish(role())
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate is not trusted" in refused(hub, 2)
    assert hub.requests == []


def test_the_advice_on_a_certificate_fits_its_fault(hub, monkeypatch):
    hub.publish(role())
    trustme.CA().cert_pem.write_to_path("other.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "other.pem")
    policy(hub.settings() + ENTRY)
    assert "`other.pem`, which lacks the authority" in obagent("compile").stderr

    # The hub's authority as a company might have issued it, held to Python 3.13's rules.
    authority, _ = certificates()
    full = x509.load_pem_x509_certificate(authority.cert_pem.bytes())
    key = load_pem_private_key(authority.private_key_pem.bytes(), None)
    kept = [each for each in full.extensions if not isinstance(each.value, x509.KeyUsage)]
    dates = full.not_valid_before_utc, full.not_valid_after_utc
    lax = x509.CertificateBuilder(full.issuer, full.subject, key.public_key(), 1, *dates, kept)
    Path("other.pem").write_bytes(lax.sign(key, SHA256()).public_bytes(Encoding.PEM))
    strict = partial(create_urllib3_context, verify_flags=ssl.VERIFY_X509_STRICT)
    monkeypatch.setattr("urllib3.connection.create_urllib3_context", strict)
    said = obagent("compile").stderr
    assert "`keyUsage`" in said and "SSL_CERT_FILE" not in said


def test_a_password_in_a_url_is_refused_and_not_shown(hub):
    policy(hub.settings(catalogUrl=f"https://me:secret@localhost:{hub.port}/index.json") + ENTRY)
    result = obagent("compile --format json")
    assert result.exit_code == 1
    assert "secret" not in result.stdout
    assert hub.requests == []


def test_a_mistyped_hub_is_not_contacted(hub):
    hub.publish(role())
    policy(hub.settings(catalogURL="https://localhost/other.json") + ENTRY)
    assert obagent("compile").exit_code == 1
    assert hub.requests == []


def test_a_version_is_percent_encoded(hub):
    path = hub.publish(role(version="1.0.0+a"))
    hub.pages[path.replace("+", "%2B")] = hub.pages.pop(path)
    assert compiled(hub.settings() + ENTRY).entries["scribe"].role.version == "1.0.0+a"


def test_roles_are_fetched_side_by_side_from_one_catalog(hub):
    all_asked = threading.Barrier(4, timeout=10)
    for name in "abcd":
        path = hub.publish(role(name))
        body = hub.pages[path]
        hub.pages[path] = lambda request, body=body: (all_asked.wait(), request.reply(body))
    entries = ", ".join(f"role_{name}: {{role: team/{name}}}" for name in "abcd")
    compiled(hub.settings() + f"entries: {{{entries}}}")
    assert hub.requests.count("/index.json") == 1


def test_the_proxy_variables_are_honoured(hub, monkeypatch):
    heads = []

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            heads.append(b"".join(iter(self.rfile.readline, b"\r\n")))
            with socket.create_connection(("127.0.0.1", hub.port)) as far:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                ends = {self.request: far, far: self.request}
                while data := (end := select.select([*ends], [], [])[0][0]).recv(1 << 16):
                    ends[end].sendall(data)

    hub.publish(role())
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setenv("https_proxy", f"http://me:p%40ss@127.0.0.1:{proxy.server_address[1]}")
        compiled(hub.settings() + ENTRY, "direct/policy.yml")
        assert heads == []
        monkeypatch.setenv("no_proxy", "")
        compiled(hub.settings() + ENTRY, "proxied/policy.yml")
        proxy.shutdown()
    assert len(heads) == 2
    assert b"Basic bWU6cEBzcw==" in heads[0]


def test_a_hub_that_the_baseline_rules_out_is_never_contacted(hub):
    hub.publish(role())
    policy("hubs: {official: {}}", "org.yml")
    policy(hub.settings() + "\nentries: {scribe: {role: team/scribe}}")
    assert {row["code"] for row in diagnostics("policy.yml", "--baseline", "org.yml")} == {
        "exceeds-baseline"
    }
    assert hub.requests == []
    assert diagnostics() == []
    assert hub.requests
