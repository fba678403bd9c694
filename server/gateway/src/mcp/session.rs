//! Sessions, in the revisions that have them. All agents reach an upstream with one credential, so it
//! cannot tell them apart. Its id for a session is therefore sealed for the agent that began it.

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use capstan_contract::Problem;
use capstan_rules::{Caller, SessionId};

use super::Exchange;
use crate::Gateway;
use crate::sender::Sender;

pub(super) const HEADER: HeaderName = HeaderName::from_static("mcp-session-id");
const SEALED: &str = "capstan.";

pub(super) struct Session {
    pub conversation: SessionId,
    /// Absent for an id that the client made up, which names a conversation and never goes upstream.
    pub upstream_id: Option<String>,
}

impl Session {
    pub fn of(
        gateway: &Gateway,
        sender: &Sender,
        upstream: &str,
        headers: &HeaderMap,
    ) -> Result<Option<Self>, Problem> {
        let Some(sent) = headers.get(HEADER).filter(|id| !id.is_empty()) else { return Ok(None) };
        let sent = String::from_utf8_lossy(sent.as_bytes());
        let Some(sealed) = sent.strip_prefix(SEALED) else {
            let invalid = |why| Problem::new(400, "INVALID_INPUT", format!("Mcp-Session-Id: {why}"));
            return Ok(Some(Self { conversation: sent.parse().map_err(invalid)?, upstream_id: None }));
        };
        // A 404 tells a client to begin a new session.
        let unknown = || Problem::new(404, "NOT_FOUND", "This key has no such session. Begin a new one.");
        let open = |bytes: Vec<u8>| gateway.admin.secret_key().open(&owner(&sender.caller, upstream), &bytes);
        let id = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok().and_then(open).ok_or_else(unknown)?;
        // For an id too long to name a conversation, the start of its seal does: that part is random.
        let conversation = id.parse().or_else(|_| sealed.get(..64).unwrap_or(sealed).parse());
        Ok(Some(Self { conversation: conversation.map_err(|_| unknown())?, upstream_id: Some(id) }))
    }
}

/// Replaces the upstream's id in a reply's headers with the one for this agent.
pub(super) fn seal(exchange: &Exchange, headers: &mut HeaderMap) -> Result<(), Problem> {
    let Some(given) = headers.remove(HEADER) else { return Ok(()) };
    let given = String::from_utf8_lossy(given.as_bytes());
    let sealed = if exchange.upstream_session() == Some(&given) {
        exchange.parts.headers.get(HEADER).cloned()
    } else {
        let owner = owner(&exchange.sender.caller, &exchange.upstream);
        let sealed = exchange.gateway.admin.secret_key().seal(&owner, &given)?;
        HeaderValue::try_from(format!("{SEALED}{}", BASE64_URL_SAFE_NO_PAD.encode(sealed))).ok()
    };
    headers.extend(sealed.map(|sealed| (HEADER, sealed)));
    Ok(())
}

/// Not the key itself, so that a session outlasts a change of keys.
pub(super) fn owner<'a>(caller: &'a Caller, upstream: &'a str) -> [&'a str; 5] {
    let person = caller.person.as_ref().map_or("", |person| person.as_str());
    let tenant = caller.tenant.as_ref().map_or("", |tenant| tenant.as_str());
    ["mcp session", upstream, caller.agent.as_str(), person, tenant]
}
