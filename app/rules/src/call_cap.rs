//! A cap on how often an agent calls a tool.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::input::{At, Input};
use crate::words::counted;
use crate::{Email, LimitId, Mode, Target, word_enum};

const MAX_APPROVERS: usize = 100;

word_enum!(CapWindow { Conversation = "conversation", Hour = "hour", Day = "day" });

impl CapWindow {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Conversation => "per conversation",
            Self::Hour => "an hour",
            Self::Day => "a day",
        }
    }
}

word_enum!(
    /// What happens to a call past the cap.
    Action { Block = "block", Ask = "ask" }
);

impl Action {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Block => "stop",
            Self::Ask => "ask a person",
        }
    }
}

/// Who answers a cap's held calls in place of the agent's owners. Admins always may.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Approvers {
    #[serde(rename = "admins")]
    Admins,
    #[serde(untagged)]
    People(Vec<Email>),
}

/// The derive does not follow `untagged` on a single variant.
#[cfg(feature = "openapi")]
impl utoipa::PartialSchema for Approvers {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        use utoipa::openapi::{ObjectBuilder, OneOfBuilder, Type};
        let admins = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(["admins"]));
        OneOfBuilder::new().item(admins).item(Vec::<String>::schema()).into()
    }
}

#[cfg(feature = "openapi")]
impl utoipa::ToSchema for Approvers {}

impl Input for Approvers {
    fn read(value: &Value, at: At) -> Option<Self> {
        match value {
            Value::String(word) if word == "admins" => Some(Self::Admins),
            Value::Array(people) if !people.is_empty() => {
                at.list(value, MAX_APPROVERS, Email::read).map(Self::People)
            }
            _ => at.check(Err("Expected \"admins\", or a list of one or more email addresses.")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CallCap {
    pub id: LimitId,
    pub target: Target,
    pub window: CapWindow,
    pub limit: i64,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Mode::enforces")]
    pub mode: Mode,
    /// Refuse calls that name no conversation, rather than let them pass uncounted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub require_session: bool,
    /// Let calls through, uncounted, while the database cannot be reached.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fail_open: bool,
    /// On the organization's asking caps only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approvers: Option<Approvers>,
}

impl CallCap {
    pub fn new(id: LimitId, target: Target, window: CapWindow, limit: i64, action: Action) -> Self {
        let mode = Mode::Enforce;
        Self {
            id,
            target,
            window,
            limit,
            action,
            mode,
            require_session: false,
            fail_open: false,
            approvers: None,
        }
    }

    /// What it counts, which leaves out its id and size.
    pub(crate) fn counter_name(&self) -> String {
        format!("cap {} {}", self.window.as_str(), self.target.canonical())
    }

    /// "20 calls to stripe/refund an hour"
    pub fn allowance(&self) -> String {
        self.allowance_of(self.limit)
    }

    /// The same at another size, such as an exception's.
    pub fn allowance_of(&self, limit: i64) -> String {
        format!("{} to {} {}", counted(limit, "call"), self.target, self.window.phrase())
    }

    /// "At most 20 calls to stripe/refund an hour, then stop"
    pub fn sentence(&self) -> String {
        self.sentence_of(self.limit)
    }

    pub fn sentence_of(&self, limit: i64) -> String {
        format!("At most {}, then {}", self.allowance_of(limit), self.action.phrase())
    }
}

impl Input for CallCap {
    fn read(value: &Value, at: At) -> Option<Self> {
        at.object(value, |fields| {
            let (id, target) = (fields.required("id"), fields.required("target"));
            let (window, limit) = (fields.required("window"), fields.required("limit"));
            let action = fields.required("action");
            let mode = fields.optional("mode").unwrap_or_default();
            let require_session = fields.optional("require_session").unwrap_or(false);
            let fail_open = fields.optional("fail_open").unwrap_or(false);
            let approvers = fields.optional("approvers");
            if require_session && window.is_some_and(|window| window != CapWindow::Conversation) {
                fields.reject(
                    "require_session",
                    "INVALID",
                    "Only a cap per conversation needs a conversation.",
                );
            }
            if approvers.is_some() && action == Some(Action::Block) {
                fields.reject("approvers", "INVALID", "A cap that stops calls asks nobody.");
            }
            Some(Self {
                mode,
                require_session,
                fail_open,
                approvers,
                ..Self::new(id?, target?, window?, limit?, action?)
            })
        })
    }
}
