"""The `browser` fixture leaves the tests around it alone."""

import asyncio


def test_a_page_runs_its_script(browser):
    with browser.new_page() as page:
        assert page.evaluate("!!document.createElement('canvas').getContext('webgl2')")


def test_a_later_test_can_run_its_own_event_loop():
    assert asyncio.run(asyncio.sleep(0, "ran")) == "ran"
