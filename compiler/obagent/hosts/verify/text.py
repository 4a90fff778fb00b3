"""What `verify` found, for a terminal."""

from collections.abc import Iterator, Sequence

from click import style

from obagent.diagnostics.wording import counted, visible
from obagent.hosts.verify.expectations import Finding


def render_findings(findings: Sequence[Finding]) -> str:
    width = max(len(finding.agent) for finding in findings)
    head = _row("agent".ljust(width), "offered", "refused", "prompt", "model")
    lines = [line for finding in findings for line in _lines(finding, width)]
    return "\n".join([style(f"{'':8}{head}", dim=True), *lines])


def render_summary(host: str, findings: Sequence[Finding]) -> str:
    tried = [finding for finding in findings if not finding.skipped]
    if wrong := sum(bool(finding.differences) for finding in tried):
        verdict = f"{host} differs from the plan in {wrong:,} of {counted(len(tried), 'case')}."
        return style(verdict, fg="red", bold=True)
    refused = counted(sum(finding.refused for finding in tried), "call")
    skipped = len(findings) - len(tried)
    return (
        style(f"{host} enforces the plan.", fg="green", bold=True)
        + f" Each agent {'that ran ' * bool(skipped)}got exactly the planned tools and prompt,\n"
        f"and {refused} to closed tools were refused. No tokens were spent."
    )


def _lines(finding: Finding, width: int) -> Iterator[str]:
    agent = finding.agent.ljust(width)
    if finding.skipped:
        reason = style(visible(finding.skipped), dim=True)
        yield f"  {style('skip', fg='yellow')}  {agent}  {reason}"
        return
    mark = style("FAIL", fg="red", bold=True) if finding.differences else style("ok  ", fg="green")
    tools = counted(finding.offered, "tool"), counted(finding.refused, "tool")
    prompt = counted(finding.prompt_lines, "line")
    row = _row(agent, *tools, prompt, visible(finding.route)) if finding.route else finding.agent
    yield f"  {mark}  {row}"
    yield from (style(f"{'':10}{visible(text)}", fg="red") for text in finding.differences)


def _row(agent: str, offered: str, refused: str, prompt: str, model: str) -> str:
    return f"{agent}  {offered:>9}  {refused:>9}  {prompt:>9}  {model}"
