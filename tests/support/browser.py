"""Opens pages in headless Chromium."""

import json
import shutil
from contextlib import contextmanager
from unittest import SkipTest
from urllib.parse import urlsplit

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = (
    "--headless",
    "--no-sandbox",  # It refuses to start as root otherwise.
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1200,900",
)


@contextmanager
def browser():
    """A Selenium driver. Leaving fails if a page raised an error or fetched from elsewhere."""
    program = shutil.which("chromedriver")
    if not program:
        raise SkipTest("needs Chromium and its driver: run scripts/setup test")
    options = webdriver.ChromeOptions()
    for flag in FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program)) as driver:
        yield driver
        # An error status from a page's own server is for the page to deal with.
        errors = [it["message"] for it in driver.get_log("browser") if it["source"] != "network"]
        assert not errors, errors
        foreign = foreign_requests(driver)
        assert not foreign, foreign


def foreign_requests(driver):
    """What pages asked for beyond their own server. A page in a file has no server."""
    events = (json.loads(it["message"])["message"] for it in driver.get_log("performance"))
    foreign = []
    for sent in (it["params"] for it in events if it["method"] == "Network.requestWillBeSent"):
        page, asked = urlsplit(sent["documentURL"]), urlsplit(sent["request"]["url"])
        is_own = asked[:3] == page[:3] or (page.netloc and asked[:2] == page[:2])
        if page.scheme in ("file", "http") and asked.scheme not in ("data", "blob") and not is_own:
            foreign.append(asked.geturl())
    return foreign


def wait_for(driver, condition):
    """The first true result of `condition()`."""
    return WebDriverWait(driver, 120, poll_frequency=0.05).until(lambda _: condition())
