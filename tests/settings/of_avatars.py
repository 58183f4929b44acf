"""`avatar`, in an agent and in a soul, as a browser shows it."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from tests.server.test_avatars import BLUE, RED, png
from tests.settings.cases import ABSENT, Change
from tests.settings.served import SLOW, serve
from tests.support.browser import launch

GREEN, WHITE = (0, 255, 0), (255, 255, 255)
PICTURES = {"red.png": png(RED), "blue.png": png(BLUE), "sheet.png": png(RED, BLUE, GREEN, WHITE, rows=2)}
# Initials, or the kind of element and a letter for the colour of each of its first pixels.
LOOK = """(avatar) => {
    const face = avatar.firstElementChild;
    if (!face) return avatar.textContent;
    const [width, height] = face.tagName === "CANVAS" ? [face.width, face.height] : [1, 1];
    const pen = new OffscreenCanvas(width, height).getContext("2d");
    pen.drawImage(face, 0, 0);
    const { data } = pen.getImageData(0, 0, width, height);
    const letter = (_, at) => "-BGCRMYW"[[4, 2, 1].reduce((sum, bit, n) => sum + bit * (data[4 * at + n] > 127), 0)];
    return `${face.localName} ${Array.from({ length: width * height }, letter).join("")}`;
}"""


def film(colour):
    av = pytest.importorskip("av")
    frame = av.VideoFrame(16, 16, "rgb24")
    frame.planes[0].update(bytes(colour) * 256)
    with av.open(content := io.BytesIO(), "w", "webm") as file:
        stream = file.add_stream("libvpx", 10, width=16, height=16)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return content.getvalue()


def start_browser(folder, closing):
    """On a thread of its own, because Playwright keeps an event loop running that other tests would trip over."""
    thread, inside = closing.enter_context(ThreadPoolExecutor(1)), ExitStack()
    closing.callback(lambda: thread.submit(inside.close).result())
    page = thread.submit(lambda: inside.enter_context(contextmanager(launch)()).new_page()).result()
    thread.submit(page.clock.pause_at, 2_000_000_000).result()
    return lambda work: thread.submit(work, page).result()


def faces(world, settings, files=None):
    """Now, and after one frame at the usual pace, if that is another."""
    server = serve(world, settings, {f"agents/{name}": one for name, one in PICTURES.items()} | (files or {}))
    has_picture = bool(server.get("/api/agents")[0]["avatar"])

    def look(page):
        page.goto(f"{server.url}/?token={server.token}")
        # Initials stand in until a picture has loaded.
        page.locator("header .avatar" + " > *" * has_picture).wait_for(timeout=15_000)
        first = page.locator("header .avatar").evaluate(LOOK)
        page.clock.run_for(130)
        seen = dict.fromkeys([first, page.locator("header .avatar").evaluate(LOOK)])
        page.goto("about:blank")
        return ", ".join(seen)

    return world.shared(start_browser)(look)


def films(world, settings):
    return faces(world, settings, {"agents/red.webm": film(RED), "agents/blue.webm": film(BLUE)})


def souls_faces(world, settings):
    return faces(
        world, {"soul": "s.md", "name": "A"}, {"agents/s.md": f"---\n{world.as_yaml(settings)}\n---\nBe plain."}
    )


def mismatch(world, settings):
    world.project.write("agents/red.png", png(RED))
    outcome = world.project.run("validate", world.agent(settings))
    return outcome.code, "video_loop needs 'video'" in outcome.err


PORTRAIT = {"avatar": {"anchors": {"neutralPortrait": "red.png"}}}
SPRITE = {"avatar": {"spriteProfile": {"sheetUrl": "sheet.png", "frameWidth": 1, "frameHeight": 1}}}
PLAYING = "canvas R, canvas B"

CHANGES = [
    *(
        Change(key, before, after, watch, (first, second), beside, marks=SLOW)
        for key, before, after, watch, first, second, beside in [
            ("avatar", ABSENT, "red.png", faces, "A", "img R", None),
            ("avatar.enabled", True, False, faces, "img R", "A", PORTRAIT),
            ("avatar.anchors.neutralPortrait", "red.png", "blue.png", faces, "img R", "img B", None),
            ("avatar.expressions", ABSENT, {"neutral": "blue.png"}, faces, "img R", "img B", PORTRAIT),
            ("avatar.spriteProfile.sheetUrl", "sheet.png", "blue.png", faces, PLAYING, "canvas B", SPRITE),
            ("avatar.spriteProfile.frameWidth", 1, 2, faces, PLAYING, "canvas RB, canvas GW", SPRITE),
            ("avatar.spriteProfile.frameHeight", 1, 2, faces, PLAYING, "canvas RG, canvas BW", SPRITE),
            ("avatar.spriteProfile.fps", ABSENT, 16, faces, PLAYING, "canvas R, canvas G", SPRITE),
            ("avatar.spriteProfile.animations", ABSENT, {"idle": [3, 2]}, faces, PLAYING, "canvas W, canvas G", SPRITE),
            ("avatar.video", "red.webm", "blue.webm", films, "video R", "video B", None),
        ]
    ),
    Change("avatar.sourceUrl", "red.png", "blue.png", souls_faces, ("img R", "img B"), schema="soul", marks=SLOW),
    # The other settings decide the kind, so all that it can do is refuse those that do not fit.
    Change("avatar.runtimeMode", "static_portrait", "video_loop", mismatch, ((0, False), (2, True)), PORTRAIT),
]
