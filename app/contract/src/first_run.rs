use serde::{Deserialize, Serialize};

/// How far a new installation has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FirstRun {
    /// The id of the oldest agent.
    pub agent: Option<String>,
    pub has_key: bool,
    pub has_call: bool,
    pub has_limit: bool,
}
