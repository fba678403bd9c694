"""The built program, on a Postgres of its own."""

import contextlib
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import anthropic
import httpx2
import openai

ROOT = Path(__file__).parents[3]
BINARY = os.environ.get("CAPSTAN_BIN", ROOT / "target/debug/capstan")
ADMIN = "admin@example.com"
METRICS_TOKEN = "the-token-of-the-scraper"


@contextlib.contextmanager
def process(*command, **options):
    """Runs a program for the length of the block, and gives the lines that it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as child:
        try:
            yield child.stdout
        finally:
            child.terminate()


@contextlib.contextmanager
def serve(**settings):
    with (
        tempfile.TemporaryDirectory(prefix="capstan-") as directory,
        serve_from(directory, **settings) as capstan,
    ):
        yield capstan


@contextlib.contextmanager
def serve_from(directory, is_new=True, **settings):
    def run(*arguments):
        return subprocess.check_output([BINARY, *arguments, "--data-dir", directory], text=True).strip()

    env = os.environ | {"CAPSTAN_METRICS_TOKEN": METRICS_TOKEN} | settings
    with process(BINARY, "serve", "--listen", "127.0.0.1:0", "--data-dir", directory, env=env) as lines:
        url = next(line for line in lines if "is listening on" in line).split()[-1]
        if is_new:
            run("people", "add", "--email", ADMIN, "--role", "admin")
        yield Capstan(url, run("token", "create", "--email", ADMIN))


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


def cap(target, limit, action="block"):
    return {"id": f"{target} {action}", "target": target, "limit": limit, "window": "day", "action": action}


def budget(tokens):
    return {"id": "monthly", "per": "agent", "window": "month", "unit": "tokens", "limit": tokens}


class Capstan:
    def __init__(self, url, token):
        self.url = url
        self.token = token
        self._admin = httpx2.Client(base_url=f"{url}/api", headers=bearing(token), timeout=30)

    def api(self, method, path, body=None, **query):
        response = self._admin.request(method, path, json=body, params=query)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def add_agent(self, name):
        """The agent acts for a tenant of the same name, so that it shares no count with another."""
        self.api("POST", "/agents", {"id": name})
        return Agent(self, name, self.api("POST", f"/agents/{name}/keys", {"tenant": name})["key"])


@dataclass
class Agent:
    capstan: Capstan
    name: str
    key: str

    def openai(self):
        return openai.OpenAI(base_url=f"{self.capstan.url}/gateway/openai/v1", api_key=self.key, timeout=30)

    def anthropic(self):
        return anthropic.Anthropic(
            base_url=f"{self.capstan.url}/gateway/claude", api_key=self.key, timeout=30
        )

    def post(self, path, body):
        return httpx2.post(self.capstan.url + path, json=body, headers=bearing(self.key), timeout=30)

    def limit(self, **limits):
        self.capstan.api("PUT", f"/agents/{self.name}/limits", limits)

    def used(self, limit):
        effective = self.capstan.api("GET", f"/agents/{self.name}/limits")["effective"]
        return next(meter["used"] for meter in effective if meter["id"] == limit["id"])

    def totals(self):
        return self.capstan.api("GET", "/usage", agent=self.name)["total"]

    def approvals(self, **query):
        return self.capstan.api("GET", "/approvals", agent=self.name, **query)["items"]

    def answer(self, verb, **body):
        (pending,) = self.approvals(status="pending")
        self.capstan.api("POST", f"/approvals/{pending['id']}/{verb}", body)
