"""What `verify` found, for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from click import style, unstyle

from obagent.diagnostics.wording import counted, visible
from obagent.hosts.verify import Verification
from obagent.hosts.verify.expectations import Finding
from obagent.hosts.verify.pairs import RuleFinding


def render_findings(result: Verification, columns: int | None = None) -> str:
    """Where the tables would wrap in `columns`, the models and the rules become headings."""
    width = max(len(finding.agent) for finding in result.agents)
    head = _row("agent".ljust(width), "offered", "refused", "prompt", "model")
    agents = [_head(head), *(x for found in result.agents for x in _agent_lines(found, width))]
    rules = [*_rule_table(result.rules)]
    if not _fits(agents, columns):
        agents = [_head(head.removesuffix("  model"))]
        for route in sorted(dict.fromkeys(found.route for found in result.agents), key=bool):
            group = (found for found in result.agents if found.route == route)
            agents += [f"  on {visible(route)}"] * bool(route)
            agents += (x for found in group for x in _agent_lines(found, width, with_model=False))
    return "\n".join([*agents, *(rules if _fits(rules, columns) else _rule_list(result.rules))])


def render_summary(host: str, results: Sequence[Verification]) -> str:
    agents = [found for result in results for found in result.agents]
    rules = [found for result in results for found in result.rules]
    every: list[Finding | RuleFinding] = [*agents, *rules]
    tried = [found for found in every if not found.skipped]
    if wrong := sum(bool(found.differences) for found in tried):
        verdict = f"{host} differs from the plan in {wrong:,} of {counted(len(tried), 'case')}."
        return style(verdict, fg="red", bold=True)
    refused = counted(sum(found.refused for found in agents), "call")
    skipped = len(every) - len(tried)
    return (
        style(f"{host} enforces the plan.", fg="green", bold=True)
        + f" Each agent {'that ran ' * bool(skipped)}got exactly the planned tools and prompt,\n"
        f"and {refused} to closed tools were refused. No tokens were spent."
        + f"\n{counted(skipped, 'case')} could not be tried."
        * bool(skipped)
    )


def _agent_lines(found: Finding, width: int, *, with_model: bool = True) -> Iterator[str]:
    agent = found.agent.ljust(width)
    if found.skipped:
        return _marked(f"{agent}  {style(visible(found.skipped), dim=True)}", found)
    tools = counted(found.offered, "tool"), counted(found.refused, "tool")
    prompt = counted(found.prompt_lines, "line")
    row = _row(agent, *tools, prompt, visible(found.route) * with_model).rstrip()
    return _marked(row if found.route else found.agent, found)


def _rule_table(findings: Sequence[RuleFinding]) -> Iterator[str]:
    if not findings:
        return
    head = ("rule", "agent", "tool", "closed", "control")
    cells = [(f.rule, f.agent, f.tool, visible(f.closed), visible(f.control)) for f in findings]
    widths = [max(map(len, column)) for column in zip(head, *cells, strict=True)]
    first, *rows = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (head, *cells))
    yield f"\n{_head(first)}"
    for row, found in zip(rows, findings, strict=True):
        yield from _rule_lines(row, found)


def _rule_list(findings: Sequence[RuleFinding]) -> Iterator[str]:
    width = max(len(found.agent) for found in findings)
    for rule, group in groupby(findings, lambda found: found.rule):
        yield f"\n  {rule}"
        for found in group:
            row = f"{found.agent:{width}}  {found.tool:5}  {visible(found.closed)}"
            yield from _rule_lines(row.rstrip(), found)


def _rule_lines(row: str, found: RuleFinding) -> Iterator[str]:
    yield from _marked(row, found)
    if found.skipped:
        yield style(f"{'':10}{visible(found.skipped)}", dim=True)


def _fits(lines: Sequence[str], columns: int | None) -> bool:
    """Notes under a row may wrap."""
    rows = (row for row in map(unstyle, lines) if not row.startswith(" " * 10))
    return columns is None or all(len(row) <= columns for row in rows)


def _head(row: str) -> str:
    return style(f"{'':8}{row}", dim=True)


def _marked(row: str, found: Finding | RuleFinding) -> Iterator[str]:
    mark = style("skip", fg="yellow") if found.skipped else style("ok  ", fg="green")
    yield f"  {style('FAIL', fg='red', bold=True) if found.differences else mark}  {row}"
    yield from (style(f"{'':10}{visible(text)}", fg="red") for text in found.differences)


def _row(agent: str, offered: str, refused: str, prompt: str, model: str) -> str:
    return f"{agent}  {offered:>9}  {refused:>9}  {prompt:>9}  {model}"
