"""Open undula's page in the browser, and wait for things that happen in their own time."""

import time
from contextlib import contextmanager

PATIENCE_S = 120  # a busy computer with no GPU draws the page slowly


def until(condition, what="the condition"):
    """Return the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.01)
    return value


@contextmanager
def opened(browser, url, width=720, height=420):
    """Give a tab that shows the page, and then check that it raised nothing and fetched nothing else."""
    with browser.new_context(viewport={"width": width, "height": height}, device_scale_factor=0.5) as context:
        context.set_default_timeout(1000 * PATIENCE_S)
        tab, asked, errors = context.new_page(), [], []
        context.on("request", lambda request: asked.append(request.url))
        tab.on("websocket", lambda socket: asked.append(socket.url.replace("ws:", "http:")))
        tab.on("pageerror", lambda error: errors.append(error.message))
        tab.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        tab.goto(url)
        yield tab
    assert errors == []
    assert [one for one in asked if not one.startswith((url.rstrip("/"), "data:", "blob:"))] == []
