use capstan_rules::Stage;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

/// A tool call or a model request. Only `tool` or `model` is required.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuthorizeRequest {
    /// `server/tool`, or a name with no server.
    pub tool: Option<String>,
    pub arguments: Option<Value>,
    /// The conversation.
    pub session_id: Option<String>,
    pub tenant_id: Option<String>,
    /// Lets a lost reply be asked for again without a second slot.
    pub call_id: Option<String>,
    pub stage: Option<Stage>,
    /// Holds the call for a person, for this reason.
    pub hold: Option<String>,
    /// Gets that approval's outcome, and never starts another.
    pub approval_id: Option<Uuid>,
    /// How long to wait for a person if the call is held: 300 at most.
    pub wait_seconds: Option<u32>,
    pub model: Option<String>,
    pub input_tokens: Option<u64>,
    pub max_output_tokens: Option<u64>,
}
