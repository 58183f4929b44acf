"""The page in headless Chromium. A test module imports the fixtures `chromium` and `visit`."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 720}
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_DISABLED_FEATURES = (
    # Each new context would load the address bar's own pages, and a spare process, though nobody sees them.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "PreloadTopChromeWebUI", "InitialWebUI"),
    *("WebUIReloadButton", "SpareRendererForSitePerProcess"),
    # The flag replaces Playwright's own, so these are from its list.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades", "LensOverlay"),
    *("HttpsFirstBalancedModeAutoEnable", "MediaRouter", "PaintHolding", "SuppressFullscreenFromUnfocusedView"),
    *("ThirdPartyStoragePartitioning", "AvoidCorsURLLoaderRestartOnRedirect", "OptimizationHints", "AimEnabled"),
    *("NetworkTimeServiceQuerying", "PreconnectToSearch"),
)
_FLAGS.append(f"--disable-features={','.join(_DISABLED_FEATURES)}")


def invite(server, name, rights="chat"):
    """On another thread, because the command cannot run inside Playwright's event loop."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(server.invite, name, rights).result()


@pytest.fixture(scope="module")
def chromium():
    """One for each module, because Playwright keeps an event loop running that other tests would trip over."""
    yield from launch()


def launch(*flags):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("there is no chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=15_000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=[*_FLAGS, *flags])
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium, serve):
    """`visit(server, "#/runs")` gives a page in a browser profile of its own, signed in as the owner or with `token`.

    The test fails on a console error, a page error or a request to another origin. Chromium logs each refused request
    as an error, so `refusals` names the statuses that the test expects.
    """
    contexts, faults = [], []

    def open_page(server, route="", token=None, refusals=(), viewport=DESKTOP, **options):
        def on_console(message):
            if message.type == "error" and not any(f"status of {status}" in message.text for status in refusals):
                faults.append(f"console: {message.text} ({message.location['url']})")

        def on_request(request):
            if urlsplit(request.url.removeprefix("blob:")).netloc != urlsplit(server.url).netloc:
                faults.append(f"request to another origin: {request.url}")

        contexts.append(chromium.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(f"page: {error.stack or error}"))
        page.on("request", on_request)
        token = server.token if token is None else token
        page.goto(f"{server.url}/{f'?token={token}' if token else ''}{route}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults, "\n".join(faults)
