//! Who sent a request, and for which conversation and tenant.

use axum::http::request::Parts;
use capstan_admin::{Room, problem_of};
use capstan_contract::Problem;
use capstan_engine::{Error, Holder, Seat};
use capstan_rest::{Context, bearer};
use capstan_rules::words::grouped;
use capstan_rules::{Ask, Caller, Decision, Request, SessionId, TenantId};

use crate::{Gateway, MAX_IN_FLIGHT, MAX_IN_FLIGHT_PER_AGENT};

/// Where Anthropic's clients put their key.
pub(crate) const API_KEY: &str = "x-api-key";
/// The same id that its hook sends, so the two routes see one conversation with no set-up.
const CLAUDE_CODE_SESSION: &str = "x-claude-code-session-id";

#[derive(Clone)]
pub(crate) struct Sender {
    pub caller: Caller,
    pub session: Option<SessionId>,
    pub tenant: Option<TenantId>,
}

impl Sender {
    /// A key revoked a moment ago may pass here. A decision checks it again, and so does [`Self::confirm`].
    pub async fn of(gateway: &Gateway, parts: &Parts) -> Result<Self, Problem> {
        let api_key = parts.headers.get(API_KEY).and_then(|key| key.to_str().ok()).map(str::trim);
        // A client may fill one of the two from its own environment, with some other key.
        for key in [api_key, bearer(parts)].into_iter().flatten() {
            if let Some(caller) = gateway.admin.engine().identify(key).await.map_err(problem_of)? {
                let sender = Self { caller, session: None, tenant: None };
                let sender = Context::of(parts)
                    .complete(Ok(sender), |sender| (Some(&mut sender.session), &mut sender.tenant))?;
                let of_claude_code = || parts.headers.get(CLAUDE_CODE_SESSION)?.to_str().ok()?.parse().ok();
                return Ok(Self { session: sender.session.or_else(of_claude_code), ..sender });
            }
        }
        Err(problem_of(Error::InvalidKey))
    }

    /// Checks that the key is good at this moment, for a request that needs no decision.
    pub async fn confirm(&self, gateway: &Gateway) -> Result<(), Problem> {
        gateway.admin.engine().confirm_or_trust(&self.caller).await.map_err(problem_of)
    }

    /// For its body, of its agent's share.
    pub fn room(&self, gateway: &Gateway) -> Room {
        gateway.admin.room(self.holder())
    }

    /// To be kept until the upstream's reply has ended.
    pub fn seat(&self, gateway: &Gateway) -> Result<Seat, Problem> {
        gateway.in_flight.take(self.holder(), 1).ok_or_else(|| {
            let [each, in_all] = [MAX_IN_FLIGHT_PER_AGENT, MAX_IN_FLIGHT].map(|most| grouped(most as i64));
            let detail = format!(
                "Too many requests are under way: a node carries {each} for one agent, and {in_all} in all. \
                 Try again shortly."
            );
            Problem::new(503, "OVERLOADED", detail).retry_in(1)
        })
    }

    fn holder(&self) -> Holder {
        Holder::Agent(self.caller.agent.clone())
    }

    pub fn request(&self, ask: Ask, wait_seconds: i64) -> Request {
        Request { ask, session: self.session.clone(), tenant: self.tenant.clone(), wait_seconds }
    }

    /// A held call waits up to `wait_seconds` for its person. Dropping the future ends the wait.
    pub async fn ask(&self, gateway: &Gateway, ask: Ask, wait_seconds: i64) -> Result<Decision, Problem> {
        let request = self.request(ask, wait_seconds);
        let mut decision =
            gateway.admin.engine().authorize(&self.caller, request).await.map_err(problem_of)?;
        decision.link_to(gateway.admin.public_url());
        Ok(decision)
    }
}

/// Why a call was refused, for a model to read and a person to follow.
pub(crate) fn refusal_sentence(decision: &Decision) -> String {
    match decision.approval.as_ref().filter(|_| decision.decision == capstan_rules::Verdict::Ask) {
        Some(approval) => format!("{} A person can approve it at {}", decision.message, approval.url),
        None => decision.message.clone(),
    }
}
