"""The first run of an installed program, which CAPSTAN_BIN names. `make test-install` runs this."""

import contextlib
import os
import pwd
import re
import shutil
import tempfile

import httpx2
import pytest

from support.capstan import ADMIN, BINARY, bearing, cap, process

SIGN_IN = {"email": ADMIN, "password": "a long enough password"}


@pytest.fixture(params=["ordinary", "root"])
def start(request):
    """Starts the program alone in an empty home, with no settings. Gives a browser, and the printed link."""
    is_root = os.geteuid() == 0
    if request.param == "root" and not is_root:
        pytest.skip("only root can start it as root")
    user = pwd.getpwnam("nobody") if is_root and request.param == "ordinary" else pwd.getpwuid(os.geteuid())
    ids = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if is_root else {}

    @contextlib.contextmanager
    def start():
        env = {"HOME": home, "PATH": os.defpath}
        with process("./capstan", "serve", "--listen", "127.0.0.1:0", cwd=home, env=env, **ids) as lines:
            url, _, _, link = (next(lines) for _ in range(4))
            with httpx2.Client(base_url=url.split()[-1], trust_env=False) as browser:
                yield browser, link.strip()

    with tempfile.TemporaryDirectory() as home:
        shutil.copy(BINARY, f"{home}/capstan")
        shutil.chown(home, user.pw_uid)
        yield start


def refund(browser, key):
    return browser.post("/v1/authorize", json={"tool": "refund"}, headers=bearing(key)).json()["code"]


def test_the_first_admin_sets_a_cap_that_holds_through_a_restart(start):
    with start() as (browser, link):
        files = set(re.findall(r'href="(/pkg/[^"]+)"', browser.get(link).text))
        assert {file.rsplit(".")[-1] for file in files} == {"css", "js", "wasm"}
        for file in files:
            assert browser.head(file, headers={"accept-encoding": "br"}).headers["content-encoding"] == "br"

        browser.post("/api/session/link", json=SIGN_IN | {"secret": link.split("/")[-1]}).raise_for_status()
        browser.post("/api/agents", json={"id": "support"}).raise_for_status()
        browser.put("/api/org/limits", json={"call_caps": [cap("refund", 2)]}).raise_for_status()
        key = browser.post("/api/agents/support/keys", json={}).json()["key"]
        assert refund(browser, key) is None

    with start() as (browser, _):
        assert [refund(browser, key) for _ in range(2)] == [None, "CALL_CAP_EXCEEDED"]
        browser.post("/api/session", json=SIGN_IN).raise_for_status()
        assert len(browser.get("/api/calls").json()["items"]) == 3
