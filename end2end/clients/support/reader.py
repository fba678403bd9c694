"""Somebody who follows a page of the manual, on an installation of their own."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from support.capstan import BINARY, ROOT

# A refusal fails the example, and `capstan serve` stops once it has started.
SHELL = r"""
set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body "$@"; }
api() { curl -H "Authorization: Bearer $TOKEN" "$CAPSTAN$1" "${@:2}"; }
capstan() {
    [[ $1 == serve ]] || { "$PROGRAM" "$@"; return; }
    local output=$(mktemp -p .)
    "$PROGRAM" "$@" >"$output" &
    until grep "is listening" "$output"; do kill -0 $!; sleep 0.1; done
    kill $!
    wait $!
}
"""


def examples_in(page):
    return re.findall(r"^```\w*\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


class Reader:
    def __init__(self, capstan, home, provider):
        self.capstan, self.home, self.provider = capstan, Path(home), provider
        self.env = os.environ | {"PROGRAM": str(BINARY), "HOME": str(home), "CAPSTAN_LISTEN": "127.0.0.1:0"}
        self.env |= {"CAPSTAN": capstan.url, "TOKEN": capstan.token}
        self.env.pop("XDG_DATA_HOME", None)

    def add_agent(self):
        self.capstan.api("POST", "/agents", {"id": "support"})
        self.env["KEY"] = self.capstan.api("POST", "/agents/support/keys", {})["key"]

    def filled_in(self, text, changes):
        """With this installation in place of the manual's. No other host may be left."""
        for old, new in {"http://127.0.0.1:3000": self.capstan.url, **changes}.items():
            text = text.replace(old, new)
        assert set(re.findall(r"://(?:[^@/\s]*@)?([\w.-]+)", text)) <= {"127.0.0.1", "localhost"}, text
        return text

    def _run(self, *command):
        done = subprocess.run(
            command, cwd=self.home, env=self.env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def shell(self, text, changes=None):
        return self._run("bash", "-c", SHELL + self.filled_in(text, changes or {}))

    def python(self, text):
        return self._run(sys.executable, "-c", self.filled_in(text, {}))

    def save(self, method, path, text):
        """Sends an example document, and checks that the reply has it."""
        sent = json.loads(text)
        assert is_within(sent, self.capstan.api(method, path, sent))


def is_within(part, whole):
    if isinstance(part, dict):
        return all(is_within(value, whole[name]) for name, value in part.items())
    if isinstance(part, list):
        return len(part) == len(whole) and all(map(is_within, part, whole))
    return part == whole or str(part) == whole


def fields_of(value):
    """The names in a document, without its values."""
    if isinstance(value, dict):
        return {(name, *path) for name, inner in value.items() for path in {(), *fields_of(inner)}}
    return set().union(*map(fields_of, value)) if isinstance(value, list) else set()
