//! Headers that repeat the body. An upstream may route by them, so they must say what was decided.

use axum::http::{HeaderMap, HeaderValue};
use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::message::Post;
use super::reply::{Failure, HEADER_MISMATCH};

pub(super) const METHOD: &str = "Mcp-Method";
pub(super) const NAME: &str = "Mcp-Name";

pub(super) fn check(headers: &HeaderMap, post: &Post) -> Result<(), Failure> {
    for message in &post.messages {
        agree(headers, METHOD, message.method.as_deref())?;
        // An extension's method may repeat some other parameter.
        if message.name.is_some() {
            agree(headers, NAME, message.name.as_deref())?;
        }
    }
    Ok(())
}

fn agree(headers: &HeaderMap, header: &str, in_body: Option<&str>) -> Result<(), Failure> {
    let says_it = |value| in_body.is_some_and(|text| decoded(value).as_deref() == Some(text.as_bytes()));
    let agrees = headers.get_all(header).iter().all(says_it);
    let mismatch =
        || Failure::bad_request(HEADER_MISMATCH, format!("The {header} header does not match the body."));
    agrees.then_some(()).ok_or_else(mismatch)
}

/// Text that a header cannot hold is sent as `=?base64?…?=`.
fn decoded(value: &HeaderValue) -> Option<Vec<u8>> {
    match value.as_bytes().strip_prefix(b"=?base64?").and_then(|rest| rest.strip_suffix(b"?=")) {
        Some(encoded) => BASE64_STANDARD.decode(encoded).ok(),
        None => Some(value.as_bytes().to_vec()),
    }
}
