"""A request that works for each operation, on things that exist. Generated requests are mixed with these."""

import itertools
from functools import cached_property

import httpx2

from support.capstan import Agent, budget, cap

PASSWORD = "a long enough password"
CAP = cap("stripe/refund", 5)
GATE = {"id": "throttle", "type": "ratelimit", "keyExpr": "$in.in.id", "limit": 5, "windowSeconds": 60}
EXCEPTION = {"kind": "call_cap", "limit_id": CAP["id"], "value": 50, "reason": "A recall"}
LIMITS = {"call_caps": [CAP], "budgets": [budget(10**9)], "rate_limit_rpm": 100_000}
QUOTA = {"qps": 100_000, "tokens_per_month": 10**9}
USAGE = {"id": "r1", "model": "house-model", "input_tokens": 30, "output_tokens": 12, "tenant_id": "acme"}

numbers = itertools.count(1)


def unique(prefix):
    return f"{prefix}-{next(numbers)}"


class World:
    """What one operation acts on. The things that a request uses up are made anew each time."""

    def __init__(self, capstan, mock):
        self.capstan, self.api, self.mock = capstan, capstan.api, mock
        # Whatever the last operation left here might refuse every call.
        self.api("PUT", "/org/limits", LIMITS | {"rate_limit_rpm_per_key": None, "timezone": "UTC"})
        self.api("PUT", "/quotas", {"enabled": True, "default": QUOTA})
        self.api("PUT", "/org/settings", {"approval_ttl_seconds": 3600})
        self.name = self.api("POST", "/agents", {"id": unique("agent")})["id"]
        self.agent = Agent(capstan, self.name, self.key()["key"])
        self.agent.limit(gates=[GATE])
        assert self.agent.post("/v1/usage", USAGE).is_success
        self.held()

    def key(self):
        return self.api("POST", f"/agents/{self.name}/keys", {})

    def held(self):
        call = {"tool": "stripe/refund", "hold": "Large", "arguments": {"order": next(numbers)}}
        return self.agent.post("/v1/authorize", call).json()["approval"]["id"]

    def exception(self, route="exception-requests"):
        agent = self.api("POST", "/agents", {"id": unique("agent")})["id"]
        return self.api("POST", f"/agents/{agent}/{route}", EXCEPTION)["id"]

    def link(self, email):
        return {
            "secret": self.api("POST", f"/people/{email}/link")["url"].split("/")[-1],
            "password": PASSWORD,
        }

    def person(self):
        email = unique("person") + "@example.com"
        self.api("POST", "/people", {"email": email, "role": "member"})
        return email

    def leaver(self):
        email = self.person()
        self.api("POST", f"/people/{email}/deactivate")
        return email

    @cached_property
    def member(self):
        """An email and a token, of a person with a password."""
        email = self.person()
        with httpx2.Client(base_url=f"{self.capstan.url}/api", timeout=30) as browser:
            browser.post("/session/link", json=self.link(email)).raise_for_status()
            return email, browser.post("/tokens", json={}).json()["token"]

    def saved(self, path, body):
        self.api("PUT", path, body)
        return path.split("/")[-1]

    def channel(self):
        # There is room for only a few.
        for channel in self.api("GET", "/channels")["items"][5:]:
            self.api("DELETE", f"/channels/{channel['id']}")
        return {"name": unique("channel"), "kind": "webhook", "url": self.mock, "events": []}

    def path_value(self, path):
        """For the one variable part of `path`."""
        upstream = {"kind": "openai", "url": self.mock}
        return {
            "agents": lambda: self.name,
            "approvals": self.held,
            "audit": lambda: self.api("GET", "/audit", action="agent.limits_saved")["items"][0]["id"],
            "channels": lambda: self.api("POST", "/channels", self.channel())["id"],
            "exceptions": lambda: self.exception("exceptions") if path.endswith("/end") else self.exception(),
            "gates": lambda: GATE["id"],
            "keys": lambda: self.key()["id"],
            "people": self.leaver if path.endswith("/reactivate") else self.person,
            "status": lambda: "acme",
            "tenants": lambda: self.saved("/tenants/acme", {"quota": QUOTA}),
            "tokens": lambda: self.api("POST", "/tokens", {})["id"],
            "upstreams": lambda: self.saved("/upstreams/main", upstream),
        }[path.split("/")[2]]()

    def query(self, operation):
        return {
            "quota_status": {"tenant_id": "acme"},
            "restoration": {"to": "before"},
            "restore": {"to": "before"},
            "search": {"search": "agent"},
        }.get(operation, {})

    def body(self, operation):
        file = {"limits": LIMITS, "agents": [{"id": self.name, "limits": {"gates": [GATE]}}]}
        price = {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}
        bodies = {
            "add_channel": self.channel,
            "apply_limits": file,
            "approve_several": lambda: {"ids": [self.held()]},
            "authorize": {"tool": "stripe/refund", "session_id": "c1"},
            "change_password": {"current_password": PASSWORD, "new_password": PASSWORD},
            "check_quota": {"kind": "qps"},
            "claude_code_hook": {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {}},
            "create_agent": {"id": unique("agent")},
            "deny_several": lambda: {"ids": [self.held()]},
            "give_exception": EXCEPTION,
            "import_prices": {"house-model": price | {"litellm_provider": "openai", "mode": "chat"}},
            "invite": {"email": unique("person") + "@example.com", "role": "viewer"},
            "plan_limits": file,
            "redeem_link": lambda: self.link(self.person()),
            "replay": {"kind": "call_cap", "draft": CAP},
            "report_usage": USAGE | {"id": unique("report")},
            "reprice": {"model": USAGE["model"]},
            "request_exception": EXCEPTION,
            "reset_budget": {"id": "monthly", "subject": self.name},
            "run_chain": {"gates": [GATE["id"]], "in": {"id": 1}},
            "run_gate": {"in": {"id": 1}},
            "save_agent_limits": LIMITS | {"gates": [GATE]},
            "save_org_limits": LIMITS,
            "save_prices": {"house-model": {"input": "2.5", "output": "10"}},
            "save_sso": {"issuer": self.mock, "client_id": "capstan"},
            "save_upstream": {"kind": "mcp", "url": self.mock},
            "sign_in": lambda: {"email": self.member[0], "password": PASSWORD},
            "try_gate": {"gate": GATE, "in": {"id": 1}},
        }
        body = bodies.get(operation, {})
        return body() if callable(body) else body
