"""Sites, against brute force and against the URL parsers of Node and curl."""

import json
import operator
import socket
import subprocess
import threading
from ipaddress import IPv6Address
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from obagent.judge.algebra.formulas import Many
from obagent.judge.sites import Site, SiteSet, mistake

closing, opening = SiteSet.closing, SiteSet.opening
SITES = {
    "https://Example.COM./a?b#c": "example.com",
    "HTTP://example.com": "example.com:80",
    "https://example.com:0080": "example.com:80",
    "https://example.com:?a@b": "example.com",
    "https://Bücher.example": "xn--bcher-kva.example",
    "https://XN--BCHER-KVA.example": "xn--bcher-kva.example",
    "https://ｅxample。com": "example.com",
    "https://a_b.example": "a_b.example",
    "https://2130706433": "127.0.0.1",
    "https://0x7F.1": "127.0.0.1",
    "https://0177.0.0.01": "127.0.0.1",
    "https://[0:0::1]:8": "[::1]:8",
    "https://[::ffff:7f00:1]": "127.0.0.1",
}
REFUSED = [
    *"example.com //example.com https:example.com https:///example.com file:///a https://".split(),
    *(
        f"https://{authority}/"
        for authority in r"""
        a.com\@b.com a.com\.b.com a@b.com a:b@c.com %61.com a..com .a.com a.com.. {a,b}.com *.a.com
        a.com:0 a.com:65536 a.com:x a.com:1:2 [::1 [::1%25eth0] [a.com] ::1 faß.de ὀδυσσεύς.gr
        xn--example-.com １２７.0.0.1 127.0.0.1. 1.2.3.256 1.2.3.4.5 08.0.0.1 0x.1 a.1 4294967296
        """.split()
    ),
    *["https://a.com\n", " https://a.com", "https://a\tb.com", "https://a\u200db.com"],
]


@pytest.mark.parametrize("url", SITES)
def test_each_spelling_of_a_site_is_that_site(url):
    assert str(Site.of(url)) == SITES[url]


@pytest.mark.parametrize("url", REFUSED)
def test_what_parsers_could_read_differently_is_no_site(url):
    assert Site.of(url) is None


def test_a_proxy_names_a_site_by_host_and_port():
    assert Site.at("::1", 80) == Site.at("[::1]", 80) == Site.of("http://[::1]")
    assert Site.at("A.com.", 22) == Site("a.com", 22)
    assert [Site.at("a.com/", 80), Site.at("a.com", 0), Site.at("", 80)] == [None] * 3


def urls(count):
    """Odd URLs, with the site that we find in each."""
    random = Random(0)
    pieces = (
        "a B 0 1 07 0x 255 256 . . . - _ : :8 @ \\ / ? # % %2e [ ] :: [::1] xn-- é ß ａ 。 א 中"
    )
    for _ in range(count):
        yield "http://" + "".join(random.choices(pieces.split(), k=random.randint(1, 6)))


def site_at(host, port):
    """The little that we add to a parser's answer."""
    if host.startswith("["):
        address = IPv6Address(host[1:-1])
        host = str(address.ipv4_mapped or address)
    return Site(host.lower().removesuffix("."), port)


def test_node_finds_the_same_host_or_none():
    letters = (f"http://{a}{chr(c)}.com" for c in range(0x80, 0x3400) for a in ("", "a"))
    found = {url: site for url in [*SITES, *urls(20_000), *letters] if (site := Site.of(url))}
    script = """
        const urls = JSON.parse(fs.readFileSync(0, "utf8")).map((url) => URL.parse(url));
        const port = (url) => Number(url.port || (url.protocol === "http:" ? 80 : 443));
        console.log(JSON.stringify(urls.map((url) => url && [url.hostname, port(url)])));
    """
    answers = json.loads(
        subprocess.check_output(["node", "-e", script], input=json.dumps([*found]), text=True)
    )
    theirs = {url: site_at(*answer) for url, answer in zip(found, answers, strict=True) if answer}
    assert len(theirs) > 10_000
    assert {url: (site, found[url]) for url, site in theirs.items() if site != found[url]} == {}


def test_curl_asks_a_proxy_for_the_same_host_or_none():
    found = {url: site for url in [*SITES, *urls(1500)] if (site := Site.of(url))}
    server = socket.create_server(("127.0.0.1", 0))
    asked = {}

    def refuse():
        while True:
            with server.accept()[0] as client, client.makefile(encoding="utf-8") as request:
                if not (lines := [*iter(lambda: request.readline().strip(), "")]):
                    return
                host, _, port = lines[0].split()[1].rpartition(":")
                [number] = (line[12:] for line in lines if line.startswith("User-Agent: "))
                asked[[*found][int(number)]] = Site.at(host, int(port))
                client.sendall(b"HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n")

    proxy = threading.Thread(target=refuse, daemon=True)
    proxy.start()
    options = ["-sgp", "-m5", "--noproxy", "", "-x", f"http://127.0.0.1:{server.getsockname()[1]}"]
    each = [w for n, url in enumerate(found) for w in ("--next", *options, "-A", str(n), url)]
    subprocess.run(["env", "LC_ALL=C.UTF-8", "curl", "-q", *each[1:]], check=False)
    with server:
        socket.create_connection(server.getsockname()).close()
        proxy.join()
    assert len(asked) > 100
    assert asked == {url: found[url] for url in asked}


@pytest.mark.parametrize(
    ("pattern", "matched", "others"),
    [
        ("Example.com.", "example.com example.com:8", "a.example.com notexample.com example.com.a"),
        ("*.example.com", "a.example.com a.b.example.com:8", "example.com notexample.com"),
        ("example.com:443", "example.com", "example.com:80"),
        ("*:80", "a.com:80 1.2.3.4:80 [::1]:80", "a.com"),
        ("bücher.example", "xn--bcher-kva.example", "bucher.example"),
        ("127.0.0.1", "127.1 [::ffff:127.0.0.1]", "localhost [::1]"),
        ("::1", "[0::1]:80", "[::2]"),
    ],
)
def test_matching(pattern, matched, others):
    sites = {each: Site.of(f"https://{each}") for each in f"{matched} {others}".split()}
    assert mistake(pattern, opening=False) is None
    for kind in (closing, opening):
        assert [each for each in sites if kind([pattern]).matches(sites[each])] == matched.split()


def test_a_mistake_that_reaches_a_plan_fails_closed():
    assert (SiteSet.EVERYTHING - closing(["a.com/x"])).example() is None
    assert opening(["a.com/x"]).example() is None


def test_an_allowlist_has_only_hosts_that_it_names():
    every = SiteSet.EVERYTHING
    assert (every - closing(["*"], ["a.com:8", "*.b.com"])).is_allowlist()
    assert SiteSet.NOTHING.is_allowlist()
    assert not (every - closing(["a.com"])).is_allowlist()
    assert not (every - closing(["*"], ["*:443"])).is_allowlist()


HOSTS = ["a.com", "x.a.com", "b.a.com", "x.b.a.com", "com", "x.example", "1.2.3.4", "[::1]"]
WILD = ["*", "*.com", "*.a.com", "*.b.a.com", "*.example"]
ALL_SITES = [
    Site.at(host, port)
    for host in [*HOSTS, "org", *(f"q{pattern[1:]}" for pattern in WILD)]
    for port in (80, 443, 8, 9)
]
patterns = st.builds(
    operator.add, st.sampled_from(HOSTS + WILD * 2), st.sampled_from(["", "", ":80", ":443", ":8"])
)
lists = st.lists(patterns, max_size=3)
gates = st.builds(closing, lists, lists)


def indexed(sets):
    return SiteSet(Many(tuple(each.formula for each in sets)))


site_sets = st.recursive(
    gates | st.just(SiteSet.EVERYTHING) | st.builds(indexed, st.lists(gates, max_size=3)),
    lambda sets: st.one_of(
        st.builds(join, sets, sets) for join in (operator.or_, operator.and_, operator.sub)
    ),
    max_leaves=4,
)


@given(st.lists(site_sets, max_size=4))
def test_an_index_changes_no_answer(parts):
    assert all(
        SiteSet.union(parts).matches(site) == indexed(parts).matches(site) for site in ALL_SITES
    )


@given(site_sets, site_sets)
@settings(max_examples=300)
def test_a_gain_is_shown_by_a_site_and_none_is_missed(old, new):
    example = (new - old).example()
    sites = ALL_SITES if example is None else [Site.of(f"https://{example}")]
    assert any(new.matches(s) and not old.matches(s) for s in sites) == (example is not None)


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("", "`*`"),
        ("a.com ", "write `a.com`"),
        ("https://a.com", "write `a.com`"),
        ("https://me@*.a.com:8/docs", "write `*.a.com:8`"),
        ("a.com/docs", "write `a.com`"),
        ("domain:a.com", "write `a.com`"),
        ("!a.com", "`a.com` under the gate's `except`"),
        ("a.com, b.com", "`a.com` and `b.com`"),
        ("a.com:*", "write `a.com` for every port"),
        ("a.com:70000", "write `a.com` for every port"),
        ("*a.com", "`*.a.com`, and `a.com`"),
        (".a.com", "`*.a.com`, and `a.com`"),
        ("**.a.com:8", "`*.a.com:8`"),
        ("api-*.a.com", "`*.a.com`"),
        ("a.*", "`*.example.com`"),
        ("10.0.0.*", "an IP address"),
        ("*.1.2.3.4", "an IP address"),
        ("10.0.0.0/8", "list each"),
        ("faß.de", "`xn--`"),
        ("a..com", "`example.com`"),
        pytest.param("a." * 1000, "`example.com`", id="long"),
    ],
)
def test_a_mistake_comes_with_the_right_spelling(pattern, advice):
    assert advice in mistake(pattern, opening=False)[1]
