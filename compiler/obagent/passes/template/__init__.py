"""Renders a template. Jinja parses it; walking the tree here bounds its work and runs no code."""

from collections.abc import Collection, Iterator, Set
from itertools import islice
from typing import Any

from jinja2 import TemplateSyntaxError, nodes

from obagent.diagnostics import Diagnostic, Refusal
from obagent.diagnostics.wording import did_you_mean, listed
from obagent.passes.template.budget import MAX_TEXT, Budget, OverBudget
from obagent.passes.template.expressions import SUPPORTED, Evaluator, TemplateError
from obagent.passes.template.filters import FILTERS, JINJA, TAKE_UNDEFINED, TESTS
from obagent.passes.template.places import LITERAL_ADVICE, place_of, syntax_error
from obagent.passes.template.values import Map, as_typed
from obagent.source.node import Node

MAX_TOKENS = 100_000  # Names, signs and stretches of plain text, in one template.
_MOST_MISTAKES = 100  # In one template. More suggests that it is no template.
_STATEMENTS = (nodes.Template, nodes.Output, nodes.If, nodes.For)

Round = tuple[Any, dict[str, Any]]  # A loop's item, and the scope that has it.


class Renderer:
    def __init__(self, variables: Node | None, live: Collection[str]) -> None:
        self.variables: dict[str, Any] = as_typed(variables) if variables else {}
        self.live = frozenset(live) - self.variables.keys()
        self.budget = Budget()
        self.evaluator = Evaluator(self.budget)

    def render(self, text: Node) -> tuple[list[str] | None, list[Diagnostic]]:
        """Return literal text and the names of live variables, alternating; or the mistakes."""
        try:
            template = _parse(text)
            names = self._with(self.variables.keys(), _asked_about(template))
            if mistakes := [*islice(self._mistakes(template, names), _MOST_MISTAKES)]:
                return None, [_diagnostic(text, mistake) for mistake in mistakes]
            self.budget.start_template()
            pieces: list[list[str]] = [[]]
            self._run(template.body, self.variables, pieces)
            return ["".join(piece) for piece in pieces], []
        except TemplateSyntaxError as error:
            return None, [syntax_error(text, error)]
        except RecursionError:
            raise Refusal(_too_large(text, "is nested too deeply")) from None
        except OverBudget as error:
            raise Refusal(_too_large(text, str(error))) from None
        except TemplateError as error:
            return None, [_diagnostic(text, error)]

    def _mistakes(self, node: nodes.Node, names: Set[str]) -> Iterator[TemplateError]:
        """Find what is wrong with a template whichever branches are taken."""
        if isinstance(node, nodes.TemplateData):
            return
        if isinstance(node, nodes.Name):
            if node.name not in names:
                yield self._unknown(node, names)
        elif not isinstance(node, _STATEMENTS + SUPPORTED) or getattr(node, "recursive", False):
            help = f"templates have substitution, `if`, `for`, `raw` and filters. {LITERAL_ADVICE}"
            yield TemplateError("template-syntax", "templates can't do this", node, help)
        elif isinstance(node, nodes.For):
            inner = {*names, "loop", *_targets(node)}
            for child in (node.iter, *node.else_):
                yield from self._mistakes(child, names)
            for child in filter(None, (node.test, *node.body)):
                yield from self._mistakes(child, inner)
        else:
            if isinstance(node, nodes.Filter | nodes.Test):
                yield from _unknown_function(node)
            if isinstance(node, nodes.Filter) and node.name == "default":
                names = self._with(names, _subject(node))
            for child in node.iter_child_nodes():
                if not (isinstance(node, nodes.Output) and self._is_live(child, names)):
                    yield from self._mistakes(child, names)

    def _with(self, names: Set[str], optional: set[str]) -> Set[str]:
        more = {name for name in optional if name not in names and name not in self.live}
        return names | more if more else names

    def _is_live(self, node: nodes.Node, names: Collection[str]) -> bool:
        return isinstance(node, nodes.Name) and node.name in self.live and node.name not in names

    def _unknown(self, node: nodes.Name, names: Set[str]) -> TemplateError:
        if node.name in self.live:
            message = f"`{node.name}` is filled in by the host, so it can't be filtered or tested"
            help = "write it alone, as `{{ " + node.name + " }}`"
            return TemplateError("live-variable", message, node, help, node.name)
        help = did_you_mean(node.name, self.live | names, f"set it under `vars`. {LITERAL_ADVICE}")
        message = f"`{node.name}` is not a known variable"
        return TemplateError("unknown-variable", message, node, help, node.name)

    def _run(self, body: list[nodes.Node], scope: dict[str, Any], pieces: list[list[str]]) -> None:
        evaluator = self.evaluator
        for node in body:
            if isinstance(node, nodes.Output):
                for child in node.nodes:
                    if isinstance(child, nodes.Name) and self._is_live(child, scope):
                        pieces += [[self.budget.write(child.name)], []]
                    else:
                        pieces[-1].append(self.budget.write(evaluator.text(child, scope)))
            elif isinstance(node, nodes.If):
                taken = (
                    case.body for case in (node, *node.elif_) if evaluator.truth(case.test, scope)
                )
                self._run(next(taken, node.else_), scope, pieces)
            elif isinstance(node, nodes.For):
                rounds = self._rounds(node, scope)
                for index, (_, inner) in enumerate(rounds):
                    self._run(node.body, inner | {"loop": _loop(rounds, index)}, pieces)
                if not rounds:
                    self._run(node.else_, scope, pieces)

    def _rounds(self, node: nodes.For, scope: dict[str, Any]) -> list[Round]:
        values, targets = self.evaluator.value(node.iter, scope), _targets(node)
        if not isinstance(values, list | dict):
            help = "write the variable as a list, such as `[a, b]`"
            raise TemplateError("template-error", "`for` needs a list or a map", node, help)
        self.budget.spend(len(values) * (2 + len(scope) // 100))
        values = values.part("keys") if isinstance(values, Map) else values
        rows = [[value] if isinstance(node.target, nodes.Name) else value for value in values]
        if any(not isinstance(row, list) or len(row) != len(targets) for row in rows):
            message = f"these items can't be unpacked into {listed(targets)}"
            raise TemplateError("template-error", message, node, "for a map, use `map.items()`")
        scopes = [scope | dict(zip(targets, row, strict=True)) for row in rows]
        rounds = zip(values, scopes, strict=True)
        return [
            each for each in rounds if not node.test or self.evaluator.truth(node.test, each[1])
        ]


def variables_used(text: Node) -> set[str]:
    try:
        return {name.name for name in _parse(text).find_all(nodes.Name)}
    except (TemplateSyntaxError, RecursionError):
        return set()  # Rendering reports it.


def _parse(text: Node) -> nodes.Template:
    if len(text.data) > MAX_TEXT:
        raise Refusal(_too_large(text, f"has more than {MAX_TEXT:,} characters"))
    if len(text.data) > MAX_TOKENS and any(islice(JINJA.lex(text.data), MAX_TOKENS, None)):
        raise Refusal(_too_large(text, f"has more than {MAX_TOKENS:,} tokens"))
    try:
        return JINJA.parse(text.data)
    except ValueError:  # Python refuses to read a number of thousands of digits.
        raise Refusal(_too_large(text, "has a number that is too long")) from None


def _asked_about(template: nodes.Template) -> set[str]:
    """Return the variables that may be absent, since the template tests for that."""
    tests = (test for test in template.find_all(nodes.Test) if test.name in TAKE_UNDEFINED)
    return {name for test in tests for name in _subject(test)}


def _subject(node: nodes.Filter | nodes.Test) -> set[str]:
    return {node.node.name} if isinstance(node.node, nodes.Name) else set()


def _loop(rounds: list[Round], index: int) -> Map:
    left = len(rounds) - index - 1
    loop = Map(index=index + 1, index0=index, revindex=left + 1, revindex0=left)
    loop.update(first=not index, last=not left, length=len(rounds))
    loop.update({"previtem": rounds[index - 1][0]} if index else {})
    loop.update({"nextitem": rounds[index + 1][0]} if left else {})
    return loop


def _targets(loop: nodes.For) -> list[str]:
    every = (loop.target, *loop.target.find_all(nodes.Name))
    return [node.name for node in every if isinstance(node, nodes.Name)]


def _unknown_function(node: nodes.Filter | nodes.Test) -> Iterator[TemplateError]:
    kind, known = ("filter", FILTERS) if isinstance(node, nodes.Filter) else ("test", TESTS)
    if node.name not in known:
        help = did_you_mean(node.name, known, f"there are {listed(sorted(known), most=30)}")
        message = f"`{node.name}` is not a known {kind}"
        yield TemplateError("template-syntax", message, node, help, node.name)


def _diagnostic(text: Node, error: TemplateError) -> Diagnostic:
    at = place_of(text, error.line, error.word)
    return Diagnostic(code=error.code, message=str(error), at=at, help=error.help)


def _too_large(text: Node, how: str) -> Diagnostic:
    help = f"simplify it. {LITERAL_ADVICE}"
    return Diagnostic(code="limit-exceeded", message=f"this template {how}", at=text.at, help=help)
