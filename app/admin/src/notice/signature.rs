//! Standard Webhooks' symmetric signature.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use ring::rand::SystemRandom;

use crate::Result;
use crate::failure::unexpected;

const PREFIX: &str = "whsec_";

pub(super) fn new_secret() -> Result<String> {
    let random =
        ring::rand::generate(&SystemRandom::new()).map_err(|_| unexpected("cannot make a secret"))?;
    let key: [u8; 32] = random.expose();
    Ok(format!("{PREFIX}{}", BASE64_STANDARD.encode(key)))
}

/// The value of `webhook-signature`.
pub(super) fn sign(secret: &str, id: &str, timestamp: i64, body: &str) -> Option<String> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(secret.strip_prefix(PREFIX)?).ok()?);
    let tag = hmac::sign(&key, format!("{id}.{timestamp}.{body}").as_bytes());
    Some(format!("v1,{}", BASE64_STANDARD.encode(tag)))
}
