"""What it costs to read a command line and hold it to 200 patterns.

python benchmarks/commands.py
"""

import time
from statistics import median

from obagent.judge.commands import closed, unlisted
from obagent.judge.commands.redaction import redacted
from obagent.judge.commands.walk import parse

PATTERNS = [f"git verb{n} --force" for n in range(20)] + [f"tool{n} run -f" for n in range(180)]
LINES = {
    "one command": "git status --short",
    "a list with a pipe": "cd app && git diff --stat HEAD~1 2>&1 | tail -n 20",
    "a loop": 'for f in $(git ls-files "*.py"); do grep -c TODO "$f" >> counts.txt; done',
    "a here-document of 200 lines": "cat > a.py <<'EOF'\n" + "print('a line')\n" * 200 + "EOF",
    "past the limit on words": "a " * 400_000,
}
WAYS = {
    "One gate": lambda text: closed(parse(text), PATTERNS),
    "200 gates": lambda text: [closed(line, [p]) for line in [parse(text)] for p in PATTERNS],
    "`only.run`": lambda text: unlisted(parse(text), PATTERNS),
    "For the log": redacted,
}


def cost(judge, text):
    times = []
    for _ in range(3 if len(text) > 100_000 else 301):
        start = time.process_time()
        judge(text)
        times.append(time.process_time() - start)
    return f"{median(times) * 1000:.2f} ms"


print(f"| Line | {' | '.join(WAYS)} |\n|---|{'--:|' * len(WAYS)}")
for name, text in LINES.items():
    print(f"| {name} | {' | '.join(cost(judge, text) for judge in WAYS.values())} |")
