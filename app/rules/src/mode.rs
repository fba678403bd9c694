//! Whether a limit refuses, or only notes what it would have refused.

use crate::word_enum;

word_enum!(
    /// A limit that observes counts like any other, and refuses nothing.
    #[derive(Default)]
    Mode { #[default] Enforce = "enforce", Observe = "observe" }
);

impl Mode {
    pub fn enforces(&self) -> bool {
        *self == Self::Enforce
    }

    pub fn observes(&self) -> bool {
        *self == Self::Observe
    }
}
