"""The answers that README.md and docs/api.md show. `make manual` rewrites them from the real server.

Numbers have four decimals. `[...]` stands for any list, and "words ..." for any text that begins so.
The README shows some of the fields, and the API's page all of them.
"""

import json
import re
import textwrap
from dataclasses import dataclass

from support import ROOT
from support.server import Server
from support.tools import output

DECIMALS = 4
ANY_LIST = "[...]"
PATTERNS = {
    "README.md": r"^(?P<command>curl [^\n]*)\n```\n\n```json\n(?P<shown>.*?)\n```",
    "docs/api.md": r"^```console\n\$ (?P<command>[^\n]*)\n(?P<shown>.*?)\n```",
}


@dataclass
class Example:
    page: str
    command: str
    text: str

    @property
    def shown(self):
        return json.loads(self.text.replace(ANY_LIST, json.dumps(ANY_LIST)))

    def ask(self, port):
        command = self.command.replace("localhost:8080", f"127.0.0.1:{port}")
        return json.loads(output("sh", "-c", command, cwd=ROOT))

    def as_shown(self, answer):
        return abridge(answer, self.shown, all_fields=self.page != "README.md")

    def check(self, answer):
        assert self.as_shown(answer) == self.shown, "if the server is right, run `make manual`"


def examples(page):
    found = re.finditer(PATTERNS[page], (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    examples = [Example(page, match["command"], match["shown"]) for match in found]
    assert examples
    return examples


def abridge(value, shown, all_fields):
    """`value`, shortened as `shown` is. That is None for a field that the page lacks."""
    if isinstance(value, dict):
        shown = shown if isinstance(shown, dict) else {}
        names = [name for name in value if all_fields or name in shown]
        return {name: abridge(value[name], shown.get(name), all_fields) for name in names}
    if isinstance(value, list):
        if not isinstance(shown, list):
            return ANY_LIST
        shown = shown + [None] * len(value)
        return [abridge(item, old, all_fields) for item, old in zip(value, shown, strict=False)]
    if isinstance(value, float):
        # Another CPU may round the other way.
        close = isinstance(shown, int | float) and abs(value - shown) < 0.55 * 10**-DECIMALS
        return shown if close else round(value, DECIMALS)
    if isinstance(value, str) and isinstance(shown, str) and shown.endswith("..."):
        return shown if value.startswith(shown.removesuffix("...")) else value
    return value


def lay_out(answer):
    """As JSON, with lines that break only between the outermost fields."""
    fields = [f"{json.dumps(name)}: {json.dumps(value)}".replace(" ", "\0") for name, value in answer.items()]
    text = ("{" + ", ".join(fields) + "}").replace(json.dumps(ANY_LIST), ANY_LIST)
    lines = textwrap.fill(text, 100, subsequent_indent=" ", break_long_words=False, break_on_hyphens=False)
    return lines.replace("\0", " ")


def rewrite_pages():
    with Server() as server:
        for page in PATTERNS:
            text = (ROOT / page).read_text()
            for example in examples(page):
                answer = example.as_shown(example.ask(server.port))
                if answer != example.shown:
                    text = text.replace(example.text, lay_out(answer))
            (ROOT / page).write_text(text)


if __name__ == "__main__":
    rewrite_pages()
