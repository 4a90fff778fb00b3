"""A session as one page that needs no other file and no network."""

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
from obagent.judge.reach import Reach
from obagent.judge.view import SessionView
from obagent.plan.codec import encode_plan
from obagent.plan.names import HOST_CHILDREN, MAIN, MODEL_MADE
from obagent.review.html.delegation import branches
from obagent.review.matrix import LEGEND, matrix
from obagent.review.powers import ability, all_powers, heading

_FOLDER = Path(__file__).parent
_MOST_COLUMNS = 16


def render_html(view: SessionView, name: str) -> str:
    reach = Reach(view.plan)
    rows, powers = matrix(view, reach), all_powers(view.plan)
    main = view.agent(MAIN)
    verdicts = view.verdicts({*main.tools})
    style, script = (
        Markup((_FOLDER / name).read_text("utf-8")) for name in ("page.css", "page.js")
    )
    # Were any text to slip through as markup, it could still run and load nothing.
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    page = _environment().get_template("page.html")
    return page.render(
        name=name,
        digest=sha256(encode_plan(view.plan)).hexdigest(),
        view=view,
        plan=view.plan,
        rows=rows,
        columns=powers[:_MOST_COLUMNS],
        more_powers={*powers[_MOST_COLUMNS:]},
        holders=Counter(power for row in rows for power in row.powers),
        branches=branches(view, reach, rows),
        tools=reach.children | {MAIN: tuple(t for t in main.tools if verdicts[t] == "allow")},
        asked=[tool for tool in main.tools if verdicts[tool] == "ask"],
        main=main,
        active={*view.active},
        style=style,
        script=script,
        policy=policy,
    )


def _environment() -> Environment:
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
    }
    environment.globals |= {
        "HOST_CHILDREN": HOST_CHILDREN,
        "LEGEND": LEGEND,
        "MAIN": MAIN,
        "MODEL_MADE": MODEL_MADE,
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


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
