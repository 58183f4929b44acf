"""Keep what the numbered folders leave out, as commit 3ef8148 makes it:  uv run python -m tests.releases.make_3ef8148

Run it on that commit's `runner/` and `schemas/`. What it has written is never changed afterwards.
"""

import base64
import gzip
import json
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from tests.releases import surface
from tests.releases.keeping import HERE, WEBHOOK_SECRET, post_to_webhook
from tests.support.project import Project
from tests.support.provider import Answer, Provider, calls, claude_says, delta, says
from tests.support.serving import Server

COMMIT = "3ef8148"
PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
FILES = {
    "agents/_base.yaml": """
        model: openai-compatible:test
        baseUrl: ${MODEL_URL}
        price: {input: 1, output: 2}
        """,
    "agents/_refunds.yaml": """
        extends: _base.yaml
        tools:
          refund:
            description: Refund an order.
            parameters: {amount: {type: number}}
            returns: Sent.
            askWhen: amount > 50
        """,
    "agents/desk.yaml": """
        extends: _refunds.yaml
        soul: fern
        vars: {shop: Fernleaf}
        instructions: You work at {{ shop }}. Today is {{ today }}.
        memory: true
        provenance: true
        rag: {documents: [help/], vectorStore: {embeddingModel: none}}
        guardrails: {input: [{rule: Ask for no medical advice.}]}
        tools:
          read: {builtin: readFile, folder: orders}
          write: {builtin: writeFile, folder: notes, askWhen: false}
        """,
    "agents/clerk.yaml": """
        extends: _refunds.yaml
        instructions: Settle refunds.
        channels:
          webhook: {secret: "${WEBHOOK_SECRET}", allow: everyone, approvers: [boss]}
        """,
    "agents/team.yaml": """
        extends: _base.yaml
        agents:
          reader: {instructions: Sum the complaint up.}
          payer:
            instructions: Pay what is due.
            dependsOn: [reader]
            tools:
              total: {description: What the order came to., returns: {total: 80}}
              refund:
                description: Refund an order.
                parameters: {amount: {type: number}}
                returns: Sent.
                askWhen: amount > 50
        """,
    "agents/letters.yaml": """
        model: anthropic-compatible:test
        baseUrl: ${MODEL_URL}
        hitl: {approvals: {beforeReturn: true}}
        guardrails: {output: [pii-redaction]}
        """,
    "agents/form.yaml": """
        extends: _base.yaml
        output: {team: {type: string}}
        hitl: {approvals: {beforeReturn: true}}
        """,
    "agents/moody.yaml": """
        extends: _refunds.yaml
        cognition: {sentiment: true, metaprompts: all}
        """,
    "agents/desk.test.yaml": """
        user: eve
        tools: {write: {returns: Written.}}
        tests:
          - name: it reads, writes and refunds
            turns:
              - say: Refund the cactus in this picture.
                attach: [cactus.png]
                expect: {calls: [read, write], asksApproval: refund, sources: returns.md}
              - approve: refund
                expect: {rule: It says that the refund has been sent.}
          - name: it remembers
            turns:
              - say: My dog is called Waffle.
              - say: What is my dog called?
                newConversation: true
                expect: {contains: Waffle}
        """,
    "agents/team.test.yaml": """
        tests:
          - name: a seat asks before it pays
            turns:
              - say: My fern came broken.
                expect: {asksApproval: refund}
              - approve: refund
                expect: {contains: Paid}
        """,
    "agents/help/returns.md": "# Returns\n\nA cactus goes back within 14 days.\n",
    "agents/help/delivery.md": "# Delivery\n\nParcels take three days.\n",
    "agents/orders/42.txt": "One cactus, 80 euros.\n",
    "agents/notes/readme.txt": "The desk writes its notes here.\n",
    "agents/cactus.png": base64.b64decode(PICTURE),
    "souls/fern/SOUL.md": "---\nname: Fern\nhexaco: {openness: 0.9}\n---\nBe calm.\n",
    "souls/fern/memory/hours.md": "We shut at six.\n",
}


def after_thinking(thought, answer):
    return Answer([delta(reasoning_content=thought), *answer.parts])


def claude_thinks(text):
    deltas = [{"type": "thinking_delta", "thinking": "Be polite."}, {"type": "signature_delta", "signature": "signed"}]
    return claude_says(({"type": "thinking", "thinking": ""}, deltas), text)


def use(project, provider):
    def run(code, *command, answers=()):
        provider.will(*answers)
        before, outcome = len(provider.requests), project.run(*command)
        assert (outcome.code, len(provider.requests) - before) == (code, len(answers)), outcome
        return outcome

    allowed = says('{"breaksRule": false}')
    read = after_thinking("Look it up.", calls(("read", {"path": "42.txt"})))
    write = after_thinking("Note it down.", calls(("write", {"path": "42.txt", "content": "Refund asked for."})))
    refund = calls(("refund", {"amount": 80}))
    desk_steps, team_steps = [allowed, read, write, refund], [says("A broken fern."), calls(("total", {})), refund]
    desk, picture = "agents/desk.yaml", ["--attach", "agents/cactus.png"]
    ann, bob = [desk, "--user", "ann", "--session", "spring"], [desk, "--user", "bob", "--session", "spring"]

    run(0, desk, "--session", "spring", "I water on Mondays.", answers=[allowed, says("Noted, owner.")])
    run(0, *ann, *picture, "My cat Biscuit ate this.", answers=[allowed, read, says("Noted, Ann.")])
    run(0, *bob, "My cactus is called Spike.", answers=[allowed, says("Noted, Bob.")])
    run(0, desk, "--user", "bob", "I bought the cactus in May.", answers=[allowed, says("Noted.")])
    run(4, *bob, *picture, "--var", "shop=Thorn", "Refund the cactus.", answers=desk_steps)
    (project.root / "agents/notes/42.txt").unlink()
    run(4, "agents/team.yaml", "My fern came broken.", answers=team_steps)
    run(4, "agents/letters.yaml", "--session", "post", "Write to Ann.", answers=[claude_thinks("Dear Ann.")])
    run(4, "agents/form.yaml", "My bill is wrong.", answers=[says('{"team": "billing"}')])
    mood = says('{"mood": "empathetic"}')
    run(4, "agents/moody.yaml", "--session", "cross", "That's wrong. This is terrible.", answers=[mood, refund])

    verdict = says('{"keepsToTheRule": true, "reason": "It does."}')
    remembering = [allowed, says("Noted."), allowed, says("Waffle.")]
    run(0, "test", "--record", "agents/desk.test.yaml", answers=[*desk_steps, says("Refunded."), verdict, *remembering])
    run(0, "test", "--record", "agents/team.test.yaml", answers=[*team_steps, says("Paid.")])

    with closing(Server(project, "agents/clerk.yaml")) as server:
        provider.will(says("Noted, Cy."), refund)
        assert post_to_webhook(server, "first", sender="cy", text="My order is 42.")[0]["text"] == "Noted, Cy."
        assert post_to_webhook(server, "second", sender="di", text="Refund 80.")
    with mock.patch.object(secrets, "token_hex", lambda size: "example"):
        project.write("link.txt", run(0, "invite", "ann", "--rights", "chat,approve").out)


def keep_store(root, kept, host):
    with closing(sqlite3.connect(root / ".agentrun/store.sqlite", isolation_level=None)) as store:
        # Where it was made is no part of the format. The server is another process, which saw the real host name.
        store.execute("UPDATE runs SET input = replace(input, ?, '/project')", (str(root),))
        store.execute("UPDATE runs SET owner = replace(owner, ?, 'example ')", (f"{host} ",))
        store.execute("UPDATE leases SET claim = replace(claim, ?, 'example ')", (f"{host} ",))
        store.execute("VACUUM INTO 'copy'")
    content = Path("copy").read_bytes()
    assert not [text for text in (host, str(root.parent), WEBHOOK_SECRET) if text.encode() in content]
    (kept / "store.sqlite.gz").write_bytes(gzip.compress(content, mtime=0))


def keep_surface(project, kept):
    with closing(Server(project, "--edit", project.agent())) as server:
        routes = surface.routes(server, surface.ROUTES)
    sections = {
        "python": surface.python(project),
        "commands": surface.commands(),
        "routes": routes,
        "settings": surface.settings(),
    }
    # An entry to a line.
    blocks = [
        f' "{name}": {{\n' + ",\n".join(f"  {json.dumps(key)}: {json.dumps(one)}" for key, one in entries.items())
        for name, entries in sections.items()
    ]
    (kept / "surface.json").write_text("{\n" + "\n },\n".join(blocks) + "\n }\n}\n")


def main():
    subprocess.run(["git", "diff", "--quiet", COMMIT, "--", "runner", "schemas"], cwd=HERE.parents[1], check=True)
    kept, provider, host = HERE / COMMIT, Provider(), socket.gethostname()
    # The model hub is a closed port, so memory goes by keywords.
    os.environ.update(MODEL_URL=provider.url, WEBHOOK_SECRET=WEBHOOK_SECRET, HF_ENDPOINT="http://127.0.0.1:9")
    socket.gethostname = lambda: "example"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AGENTRUN_CACHE"] = f"{scratch}/cache"
        project = Project(Path(scratch) / "project", provider)
        os.chdir(project.root)
        for name, text in FILES.items():
            project.write(name, text)
        use(project, provider)
        shutil.copytree(project.root, kept, ignore=shutil.ignore_patterns(".agentrun"))
        keep_store(project.root, kept, host)
        bare = Project(Path(scratch) / "bare", provider)
        os.chdir(bare.root)
        keep_surface(bare, kept)


if __name__ == "__main__":
    main()
