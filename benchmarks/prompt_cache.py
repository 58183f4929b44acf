"""How much of each request repeats the start of the one before it, over a conversation.

That is what a cache that needs no marks, such as OpenAI's, can give. Anthropic's gives only what an earlier request
marked, which is worked out here from the marks. Sizes are characters, and the providers' least sizes are left out.
"""

import json
import os
import shutil
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
from loopback_model import ANSWER
from measuring import HERE, QuietHandler, served_in_a_thread

# How many blocks before a mark Anthropic looks for an entry.
LOOKBACK = 20
QUESTIONS = (
    "Can I return a plant that arrived damaged?",
    "How long does delivery take?",
    "Where is my order?",
    "I would like a refund for it.",
    "Can I change my address?",
    "Which cards can I pay with?",
)
TOPICS = ("order", "refund", "address", "delivery", "card", "plant", "invoice", "voucher", "review", "account")
TOOLS = {f"{verb}_{topic}": f"{verb} a customer's {topic}" for topic in TOPICS for verb in ("find", "change", "cancel")}
DOCUMENTS = {"rag": {"documents": ["help/"], "topK": 4, "vectorStore": {"embeddingModel": "none"}}}
WITH_TOOLS = DOCUMENTS | {"tools": {name: {"description": text, "returns": "done"} for name, text in TOOLS.items()}}
AGENTS: dict[str, dict[str, Any]] = {
    "instructions with the date": {},
    "documents": DOCUMENTS,
    "documents and memory": DOCUMENTS | {"memory": True},
    "trimmed history": {"history": {"maxTokens": 2000}},
    "documents and 30 tools": WITH_TOOLS,
    "the same with discovery": WITH_TOOLS | {"discovery": True},
}
# Each block of a request, and whether it is marked.
Blocks = list[tuple[str, bool]]
sent: list[Blocks] = []


class Claude(QuietHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        blocks = [
            *body.get("tools", ()),
            *body["system"],
            *(one for turn in body["messages"] for one in turn["content"]),
        ]
        marks = [bool(block.pop("cache_control", None)) for block in blocks]
        sent.append(list(zip(map(json.dumps, blocks), marks, strict=True)))
        self.send_response(200)
        self.end_headers()
        reply = {"content": [{"type": "text", "text": " ".join([ANSWER] * 4)}], "stop_reason": "end_turn"}
        self.wfile.write(json.dumps(reply).encode())


def text_of(blocks: Blocks) -> str:
    return "".join(text for text, _ in blocks)


def shares(requests: list[Blocks]) -> tuple[float, float]:
    """Of all but the first request: the share that repeats, and the share that Anthropic's cache would hold."""
    repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(map(text_of, requests)))  # noqa: RUF071
    cached, read = set[str](), 0
    for blocks in requests:
        marked = [end for end, (_, is_marked) in enumerate(blocks, 1) if is_marked]
        looked_at = (text_of(blocks[:end]) for mark in marked for end in range(max(mark - LOOKBACK, 0) + 1, mark + 1))
        read += max((len(prefix) for prefix in looked_at if prefix in cached), default=0)
        cached |= {text_of(blocks[:mark]) for mark in marked}
    total = sum(len(text_of(blocks)) for blocks in requests[1:])
    return repeated / total, read / total


@click.command(help=__doc__)
@click.option("--turns", default=30, type=click.IntRange(min=2), show_default=True)
def main(turns: int) -> None:
    import runner

    print(f"{'':28}{'repeats':>9}{'marked':>9}")
    with served_in_a_thread(Claude) as url, tempfile.TemporaryDirectory() as scratch:
        os.environ["AGENTRUN_HOME"] = scratch
        shutil.copytree(HERE.parent / "agents" / "help", Path(scratch, "help"))
        soul = (HERE.parent / "souls" / "aria" / "SOUL.md").read_text(encoding="utf-8")
        common = {"model": "anthropic:claude-haiku-4-5", "baseUrl": url, "apiKey": "benchmark"}
        common["instructions"] = soul + "\nToday is {{ today }}."
        for number, (name, settings) in enumerate(AGENTS.items()):
            (path := Path(scratch, f"{number}.yaml")).write_text(json.dumps(common | settings))
            sent.clear()
            session = runner.load(path).session("benchmark")
            for turn in range(turns):
                if (result := session.generate(f"{QUESTIONS[turn % len(QUESTIONS)]} ({turn})")).error:
                    sys.exit(result.error.message)
            repeated, marked = shares(sent)
            print(f"{name:28}{repeated:9.0%}{marked:9.0%}")


if __name__ == "__main__":
    main()
