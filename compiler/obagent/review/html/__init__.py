"""A session as one page that needs no other file and no network."""

import re
from base64 import b64encode
from collections import Counter
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from msgspec import to_builtins

from obagent import __version__
from obagent.diagnostics.wording import counted, visible
from obagent.plan.codec import encode_plan
from obagent.plan.model import VERBS, Plan
from obagent.plan.names import HOST_CHILDREN, MAIN, MODEL_MADE, POWER_OF
from obagent.policy.inventory import host_names, host_table
from obagent.review.html.delegation import branches
from obagent.review.html.holdings import Holdings
from obagent.review.matrix import LEGEND, matrix
from obagent.review.powers import ability, all_powers, heading
from obagent.review.sight import Sight

_FOLDER = Path(__file__).parent
_MOST_COLUMNS = 16
_FIRST = (POWER_OF["write"], POWER_OF["fetch"])  # What a reviewer asks about first.


def render_html(sight: Sight, name: str, written: Plan) -> str:
    """`written` is the plan as a whole, whichever host `sight` is of."""
    view, rows, powers = sight.view, matrix(sight), all_powers(sight.plan)
    targets = (host_table(name) for name in host_names() if name in written.targets)
    hosts = [sight] if sight.host else [Sight(view, host) for host in targets]
    main_tools, main_prompt = sight.offer(MAIN)
    style, script = (
        Markup((_FOLDER / name).read_text("utf-8")) for name in ("page.css", "page.js")
    )
    # Were any text to slip through as markup, it could still run and load nothing.
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    page = _environment(sight).get_template("page.html")
    return page.render(
        name=name,
        digest=sha256(encode_plan(written)).hexdigest(),
        sight=sight,
        view=view,
        plan=view.plan,
        hosts=hosts,
        rows=rows,
        powers=dict.fromkeys([*_FIRST, *powers]),
        first=_FIRST,
        columns=powers[:_MOST_COLUMNS],
        more_powers={*powers[_MOST_COLUMNS:]},
        holders=Counter(power for row in rows for power in row.powers),
        holdings=Holdings(sight, hosts, rows),
        branches=branches(sight, rows),
        main_prompt=main_prompt,
        refused=sorted(sight.known_tools.difference(main_tools)),
        active={*view.active},
        style=style,
        script=script,
        policy=policy,
    )


def _environment(sight: Sight) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "ability": ability,
        "anchor": lambda name: quote(name, safe=""),
        "counted": counted,
        "fields": to_builtins,
        "heading": heading,
        "marked": _marked,
        "ticked": _ticked,
    }
    environment.globals |= {
        "HOST_CHILDREN": HOST_CHILDREN,
        "LEGEND": LEGEND,
        "MAIN": MAIN,
        "MODEL_MADE": MODEL_MADE,
        "VERBS": VERBS,
        "label": sight.label,
        "VERSION": __version__,
    }
    return environment


def _shown(value: object) -> object:
    """Every value passes through here, so that none can hide or reorder the text around it."""
    return value if isinstance(value, Markup) else visible(str(value))


def _marked(text: str) -> Markup:
    """Escape a prompt, and highlight each character that a reader would otherwise not see."""
    spelled = {character: visible(character, keep="\n\t") for character in {*text}}
    marks = {ord(c): f"<mark>{escape(name)}</mark>" for c, name in spelled.items() if name != c}
    return Markup(str(escape(text)).translate(marks))


def _ticked(words: str) -> Markup:
    """Show what our own words have in backticks as code."""
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", str(escape(words))))


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
