//! Who is calling `/v1`, and what their headers add to the body.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use capstan_admin::Admin;
use capstan_contract::Problem;
use capstan_engine::{Error, Holder};
use capstan_rules::{Caller, FieldError, SessionId, TenantId};

use crate::extract::bearer;
use crate::failure::Failure;

const SESSION_HEADERS: [&str; 2] = ["X-Session-Id", "X-Intertrace-Session-Id"];
const TENANT_HEADERS: [&str; 1] = ["X-Tenant-Id"];

/// An agent, known by its runtime key.
pub struct Calling(pub Caller);

impl FromRequestParts<Admin> for Calling {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, admin: &Admin) -> Result<Self, Failure> {
        let caller = match bearer(parts) {
            Some(key) => admin.engine().identify(key).await.map_err(Failure::undecided)?,
            None => None,
        };
        let caller = caller.ok_or_else(|| Failure::undecided(Error::InvalidKey))?;
        parts.extensions.insert(Holder::Agent(caller.agent.clone()));
        Ok(Self(caller))
    }
}

/// What the headers say, for clients that cannot add to the body.
pub struct Context {
    sessions: Vec<FromHeader<SessionId>>,
    tenants: Vec<FromHeader<TenantId>>,
}

type FromHeader<T> = (&'static str, Result<T, String>);

impl FromRequestParts<Admin> for Context {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &Admin) -> Result<Self, Failure> {
        Ok(Self::of(parts))
    }
}

/// Where a request keeps its conversation, if it has one, and its tenant.
type Slots<'a> = (Option<&'a mut Option<SessionId>>, &'a mut Option<TenantId>);

impl Context {
    pub fn of(parts: &Parts) -> Self {
        fn read<T: std::str::FromStr<Err = String>>(
            parts: &Parts,
            names: &[&'static str],
        ) -> Vec<FromHeader<T>> {
            let sent =
                names.iter().flat_map(|name| parts.headers.get_all(*name).iter().map(|value| (*name, value)));
            let text = |bytes| str::from_utf8(bytes).map_err(|_| "Expected UTF-8 text.".to_owned());
            // A template with nothing to fill in leaves a header empty.
            let sent = sent.filter(|(_, value)| !value.is_empty());
            sent.map(|(name, value)| (name, text(value.as_bytes()).and_then(str::parse))).collect()
        }
        Self { sessions: read(parts, &SESSION_HEADERS), tenants: read(parts, &TENANT_HEADERS) }
    }

    /// Whether this is one of the headers read here, which are for Capstan alone.
    pub fn reads(header: &str) -> bool {
        SESSION_HEADERS.iter().chain(&TENANT_HEADERS).any(|name| name.eq_ignore_ascii_case(header))
    }

    /// Adds the headers to what was read from the body, and their mistakes to its mistakes.
    pub fn complete<T>(
        self,
        read: Result<T, Vec<FieldError>>,
        slots: impl FnOnce(&mut T) -> Slots,
    ) -> Result<T, Problem> {
        let (mut request, mut errors) = match read {
            Ok(request) => (Some(request), Vec::new()),
            Err(errors) => (None, errors),
        };
        let (mut no_session, mut no_tenant) = (None, None);
        let (session, tenant) = request.as_mut().map_or((None, &mut no_tenant), slots);
        let session = session.unwrap_or(&mut no_session);
        *session = agree(session.take(), self.sessions, &mut errors);
        *tenant = agree(tenant.take(), self.tenants, &mut errors);
        Ok(request.filter(|_| errors.is_empty()).ok_or(errors)?)
    }

    /// The tenant in the headers.
    pub fn tenant(self) -> Result<Option<TenantId>, Problem> {
        self.complete(Ok(None), |tenant| (None, tenant))
    }
}

/// Two different values are refused: to pick either would count the call where its sender does not expect.
fn agree<T: PartialEq>(
    mut agreed: Option<T>,
    headers: Vec<FromHeader<T>>,
    errors: &mut Vec<FieldError>,
) -> Option<T> {
    for (name, value) in headers {
        match value {
            Err(message) => errors.push(FieldError::new(name, "INVALID", message)),
            Ok(value) if agreed.as_ref().is_none_or(|agreed| *agreed == value) => agreed = Some(value),
            Ok(_) => errors.push(FieldError::new(
                name,
                "CONFLICT",
                "The body or another header gives a different value.",
            )),
        }
    }
    agreed
}
