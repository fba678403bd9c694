use capstan_contract::{Me, Role, WaysIn};
use capstan_rules::Time;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

/// What the server knows as a page is opened. It travels to the browser inside that page.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Arrival {
    pub now: Time,
    /// Absent on the pages that need no sign-in.
    pub session: Option<Session>,
    pub ways_in: WaysIn,
    /// Why single sign-on has just sent the person back.
    pub refusal: Option<String>,
}

/// Who is reading. It decides only what is shown: the server checks every call for itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub me: Me,
    pub waiting: u64,
    pub public_url: String,
}

impl Session {
    pub fn get() -> Self {
        expect_context()
    }

    pub fn is_admin(&self) -> bool {
        self.me.role == Role::Admin
    }

    pub fn sees_approvals(&self) -> bool {
        self.me.role != Role::Viewer
    }

    /// People and tenants, as well as every agent.
    pub fn reads_all(&self) -> bool {
        self.me.role != Role::Member
    }
}
