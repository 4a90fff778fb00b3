"""How quickly the dock answers a click, in Chromium against the real DSH.

    python benchmarks/dock.py [--clicks N] [ENTRIES...]

"Drawn" runs from the press to the end of the frame that shows the result. "In force" runs on
until the host has confirmed the change. Half of the entries are selected at the start.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Locator

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.browser import chromium
from support.web import WebPage, conversation, open_page, web_dsh

TIME_THE_NEXT_CLICK = """dock => {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))
  window.timing = new Promise((done) => {
    dock.addEventListener('click', async ({ timeStamp }) => {
      await drawn()
      const first = performance.now() - timeStamp
      while (dock.ariaBusy === 'true') await drawn()
      done([first, performance.now() - timeStamp])
    }, { once: true })
  })
}"""


def policy(size: int) -> str:
    entries = {
        f"agent_{number}": {
            "name": f"Specialist {number}",
            "description": f"Looks into part {number} of the code, and reports each risk.",
            "when": "Call it to look into one part of the code.",
            "persona": "Read the part that you are given, and report each risk with its line.",
            "selected": number % 2 == 0,
        }
        for number in range(size)
    }
    return f"session: {{enabled: true}}\nentries: {json.dumps(entries)}"


def click(page: WebPage, target: Locator) -> tuple[float, float]:
    """Milliseconds until the click is drawn, and until it is in force."""
    page.dock.evaluate(TIME_THE_NEXT_CLICK)
    target.click()
    return page.raw.evaluate("window.timing")


def measure(page: WebPage, clicks: int) -> dict[str, list[tuple[float, float]]]:
    times: dict[str, list[tuple[float, float]]] = {"unfold": [], "tick": [], "switch on": []}
    for number in range(clicks):
        times["unfold"].append(click(page, page.fold))
        times["tick"].append(click(page, page.dock.locator("[type=checkbox]").nth(number * 3 % 50)))
        click(page, page.switch)
        times["switch on"].append(click(page, page.switch))
        click(page, page.fold)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[50, 500], metavar="ENTRIES")
    parser.add_argument("--clicks", type=int, default=15)
    options = parser.parse_args()
    print("| Entries | Click | Drawn, median | Drawn, slowest | In force, median |")
    print("|--:|---|--:|--:|--:|")
    for size in options.sizes:
        with (
            TemporaryDirectory() as folder,
            web_dsh(folder, policy(size)) as dsh,
            chromium() as browser,
            open_page(browser, conversation(dsh)) as page,
        ):
            page.saved()
            page.send()
            for name, times in measure(page, options.clicks).items():
                drawn, in_force = zip(*times, strict=True)
                last = "" if name == "unfold" else f"{median(in_force):.0f} ms"
                print(
                    f"| {size} | {name} | {median(drawn):.0f} ms | {max(drawn):.0f} ms | {last} |"
                )


if __name__ == "__main__":
    main()
