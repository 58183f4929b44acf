import re
import struct
import zlib

import pytest

from tests.support.project import CHECKOUT
from tests.support.serving import eventually

PORTRAIT = "anchors: {neutralPortrait: face.png}"
SPRITE = "spriteProfile: {sheetUrl: face.png, frameWidth: 1, frameHeight: 1}"


def png(*colours, rows=1):
    """A pixel of each colour."""
    width = len(colours) // rows
    lines = b"".join(bytes([0, *sum(colours[at : at + width], ())]) for at in range(0, len(colours), width))
    header = struct.pack(">IIBBBBB", width, rows, 8, 2, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(lines), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


RED, BLUE = (255, 0, 0), (0, 0, 255)


@pytest.mark.parametrize(
    ("avatar", "words"),
    [
        ("https://example.com/face.png", "cannot be a web address"),
        ("fase.png", "Did you mean 'face.png'?"),
        ("notes.png", "is not a PNG, JPEG, GIF or WebP image"),
        ("../../outside.png", "outside the project"),
        ("link.png", "outside the project"),
        ("{video: face.png}", "is not an MP4 or WebM video"),
        (f"{{runtimeMode: live2d_rig, {PORTRAIT}}}", "no player for rigged"),
        (f"{{runtimeMode: video_loop, {PORTRAIT}}}", "video_loop needs 'video'"),
        (f"{{runtimeMode: static_portrait, {SPRITE}}}", "does nothing with static_portrait"),
        (f"{{driftGuard: {{faceSimilarity: 1}}, {PORTRAIT}}}", "'driftGuard' is not supported"),
        ("{anchors: {neutralPortrait: face.png, fullBody: face.png}}", "'fullBody' is not supported"),
        ("{expressions: {neutral: face.png}}", "needs a portrait"),
        (f"{{expressions: {{smug: face.png}}, {PORTRAIT}}}", "no mood called 'smug'"),
        (f"{{expressions: {{curious: face.png}}, {PORTRAIT}}}", "would never show"),
        ("{spriteProfile: {sheetUrl: face.png}}", "frameWidth"),
    ],
)
def test_what_cannot_be_shown_is_refused(project, avatar, words):
    project.write("agents/face.png", png(RED))
    project.write("agents/notes.png", "Not a picture.")
    (project.root / "agents/link.png").symlink_to(project.write("../outside.png", png(RED)))
    outcome = project.run("validate", project.agent(f"avatar: {avatar}"))
    assert outcome.code == 2 and words in outcome.out + outcome.err


def test_only_a_seat_with_a_file_of_its_own_may_have_one(project):
    project.write("agents/face.png", png(RED))
    project.agent("avatar: face.png\ninstructions: Write.", "agents/writer.yaml")
    assert project.run("validate", project.agent("agents: {writer: writer.yaml}")).code == 0
    outcome = project.run("validate", project.agent("agents: {writer: {instructions: Write., avatar: face.png}}"))
    assert "no avatar for a seat" in outcome.out + outcome.err


def test_the_server_sends_only_the_pictures_that_are_named(project, serve):
    face = project.write("agents/face.png", png(RED))
    project.write("souls/aria/face.png", png(BLUE))
    project.write("souls/aria/SOUL.md", "---\navatar: {sourceUrl: face.png}\n---\nYou are Aria.")
    project.write("souls/far.md", "---\navatar: {sourceUrl: 'https://example.com/a.png'}\n---\nYou are far.")
    project.agent("soul: aria\navatar: face.png")
    project.agent("soul: aria", "agents/b.yaml")
    project.agent("soul: aria\navatar: {enabled: false}", "agents/c.yaml")
    project.agent("soul: far", "agents/d.yaml")
    server = serve()
    own, of_soul, *none = (card["avatar"] for card in server.get("/api/agents"))
    assert none == [None, None]
    assert [server.request("GET", one["portrait"]).content for one in (own, of_soul)] == [png(RED), png(BLUE)]
    assert server.request("GET", "/api/agents/a/avatar/a.yaml").status_code == 404
    face.write_bytes(png(BLUE, BLUE))
    eventually(lambda: server.get("/api/agents")[0]["avatar"] != own)
    face.write_text("No longer a picture.")
    assert server.request("GET", own["portrait"]).status_code == 404


def test_the_examples_of_the_guide_are_valid(project):
    for example in re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/hosting/page.md").read_text("utf-8"), re.DOTALL):
        for name in re.findall(r"\w+\.png", example):
            project.write(f"agents/{name}", png(RED))
        outcome = project.run("validate", project.agent(example))
        assert outcome.code == 0, outcome.err


@pytest.mark.parametrize("avatar", ["🦊", "{type: static_image, descriptionForGeneration: A fox}", "{sourceUrl: 7}"])
def test_a_souls_other_ideas_of_an_avatar_are_harmless(project, avatar):
    soul = project.write("souls/fox.md", f"---\navatar: {avatar}\n---\nYou are a fox.")
    assert project.run("validate", "--strict", soul).code == 0
    assert project.run("validate", project.agent("soul: fox")).code == 0
