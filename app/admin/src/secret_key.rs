//! Encrypts the secrets that Capstan must be able to read again, so that the database alone reveals none.

use capstan_engine::Secret;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce};
use ring::error::Unspecified;
use ring::hkdf::{HKDF_SHA256, Prk, Salt};
use ring::rand::SystemRandom;
use serde_json::json;

use crate::Result;
use crate::failure::unexpected;

const MIN_CHARS: usize = 32;

/// Kept outside the database, and the same on every node.
#[derive(Clone)]
pub struct SecretKey(Prk);

impl SecretKey {
    /// A key that lasts only as long as this process.
    pub fn generate() -> Self {
        Self::derive(Secret::generate("").expose())
    }

    /// Takes random text in any alphabet, such as hex or Base64.
    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let text = text.trim();
        if text.chars().count() < MIN_CHARS {
            return Err(format!(
                "a secret key is at least {MIN_CHARS} random characters; `openssl rand -base64 32` makes one"
            ));
        }
        Ok(Self::derive(text))
    }

    fn derive(text: &str) -> Self {
        Self(Salt::new(HKDF_SHA256, b"capstan secret key").extract(text.as_bytes()))
    }

    /// `context` is the secret's purpose, then whatever says whose it is and where it may be sent.
    /// The result opens under no other, so editing the database cannot redirect a secret.
    pub fn seal(&self, context: &[&str], secret: &str) -> Result<Vec<u8>> {
        let seal = || {
            let nonce: [u8; NONCE_LEN] = ring::rand::generate(&SystemRandom::new())?.expose();
            let (once, mut sealed) = (Nonce::assume_unique_for_key(nonce), secret.as_bytes().to_vec());
            self.cipher()?.seal_in_place_append_tag(once, bound_to(context), &mut sealed)?;
            Ok([nonce.as_slice(), &sealed].concat())
        };
        seal().map_err(|Unspecified| unexpected("cannot encrypt a secret"))
    }

    /// `None` if it was sealed under another key or context, or has been altered.
    pub fn open(&self, context: &[&str], sealed: &[u8]) -> Option<String> {
        let (nonce, rest) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let (nonce, mut rest) = (Nonce::assume_unique_for_key(*nonce), rest.to_vec());
        let secret = self.cipher().ok()?.open_in_place(nonce, bound_to(context), &mut rest).ok()?;
        String::from_utf8(secret.to_vec()).ok()
    }

    fn cipher(&self) -> std::result::Result<LessSafeKey, Unspecified> {
        Ok(LessSafeKey::new(self.0.expand(&[b"seal"], &CHACHA20_POLY1305)?.into()))
    }
}

/// As JSON, no two lists read alike.
fn bound_to(context: &[&str]) -> Aad<String> {
    Aad::from(json!(context).to_string())
}
