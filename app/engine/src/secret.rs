//! Keys, tokens and links: shown once, and stored only as a hash.

use std::fmt;

use rand::distr::{Alphanumeric, SampleString};

/// About 238 bits, so a fast hash is enough: there is nothing to guess.
const RANDOM_CHARACTERS: usize = 40;
const HINT_CHARACTERS: usize = 4;

#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// The prefix tells a reader, or a scanner for leaked secrets, what kind it is.
    pub fn generate(prefix: &str) -> Self {
        Self(format!("{prefix}{}", Alphanumeric.sample_string(&mut rand::rng(), RANDOM_CHARACTERS)))
    }

    pub fn hash(presented: &str) -> [u8; 32] {
        blake3::hash(presented.as_bytes()).into()
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// The prefix and the next few characters.
    pub fn hint(&self) -> &str {
        self.0.get(..self.0.len() - RANDOM_CHARACTERS + HINT_CHARACTERS).unwrap_or_default()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}…", self.hint())
    }
}
