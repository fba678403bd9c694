/// Short enough to take a suffix and still be an id.
const MAX_CHARS: usize = 48;

/// An id to suggest: `Support assistant` as `support-assistant`.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase().chars().take(MAX_CHARS).collect()
}
