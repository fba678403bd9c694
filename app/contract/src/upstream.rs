//! The model providers and MCP servers that the gateway forwards to.

use capstan_rules::word_enum;
use serde::{Deserialize, Serialize};

word_enum!(UpstreamKind {
    /// OpenAI, or any server with its API.
    OpenAi = "openai",
    /// Anthropic, or any server with its API.
    Anthropic = "anthropic",
    /// An MCP server, over Streamable HTTP.
    Mcp = "mcp",
});

impl UpstreamKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::OpenAi => "OpenAI",
            Self::Anthropic => "Anthropic",
            Self::Mcp => "MCP",
        }
    }
}

/// An upstream, without its key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UpstreamView {
    pub name: String,
    pub kind: UpstreamKind,
    pub url: String,
    pub has_api_key: bool,
    /// Why the node that answered cannot use the key, and what to do about it.
    pub api_key_problem: Option<String>,
}

/// An absent field stays as it is. A new upstream needs `kind` and `url`.
#[cfg(feature = "openapi")]
#[derive(utoipa::ToSchema)]
pub struct UpstreamChange {
    pub kind: Option<UpstreamKind>,
    /// A model provider's address without `/v1`, or an MCP server's whole endpoint.
    pub url: Option<String>,
    /// Never returned. Null removes it. Send it again, or null, with a changed `url` or `kind`.
    pub api_key: Option<String>,
}

/// All that it takes to point an agent at an upstream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UpstreamName {
    pub name: String,
    pub kind: UpstreamKind,
}

word_enum!(TestOutcome {
    Ok = "ok",
    /// No connection, or no answer in time.
    Unreachable = "unreachable",
    KeyRefused = "key_refused",
    /// This node's secret key does not open the upstream's key. Nothing was sent.
    KeyUnreadable = "key_unreadable",
    Redirect = "redirect",
    /// Something answered, but not as this kind of server does.
    WrongKind = "wrong_kind",
    /// It reported a fault or a rate limit of its own.
    Failing = "failing",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UpstreamTest {
    pub outcome: TestOutcome,
    /// What happened, as a sentence for a person.
    pub detail: String,
}
