//! Tokens guessed from the length of JSON, where the provider has not counted them.

const BYTES_PER_TOKEN: usize = 4;
/// About what a large image costs. The length of its encoding says little.
const TOKENS_PER_MEDIUM: usize = 1600;

pub fn input(request: &str) -> i64 {
    const MEDIUM: usize = TOKENS_PER_MEDIUM * BYTES_PER_TOKEN;
    let media = strings(request).filter(|(key, value)| value.len() > MEDIUM && is_medium(key, value));
    let not_text: usize = media.map(|(_, value)| value.len() - MEDIUM).sum();
    (request.len() - not_text).div_ceil(BYTES_PER_TOKEN) as i64
}

/// What the model wrote in a reply, or in one event of it.
pub fn output(reply: &str) -> i64 {
    let written = strings(reply).filter(|(key, value)| {
        !value.is_empty()
            && matches!(
                *key,
                "content"
                    | "text"
                    | "delta"
                    | "refusal"
                    | "arguments"
                    | "input"
                    | "partial_json"
                    | "thinking"
                    | "reasoning"
                    | "reasoning_content"
            )
    });
    written.map(|(_, value)| (value.len() / BYTES_PER_TOKEN).max(1) as i64).sum()
}

/// Base64 that a user pasted into a message is text, and is billed as such.
fn is_medium(key: &str, value: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=-_\\".contains(&byte);
    match key {
        "url" | "image_url" | "file_url" => value.starts_with("data:"),
        "data" | "file_data" | "result" => {
            value.starts_with("data:") || value.bytes().take(1024).all(is_base64)
        }
        _ => false,
    }
}

/// Each text value in valid JSON, still escaped, with the last key before it.
fn strings(mut json: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut key = "";
    std::iter::from_fn(move || {
        loop {
            let (_, rest) = json.split_once('"')?;
            let is_unescaped = |at: &usize| {
                let before = rest.get(..*at).unwrap_or_default();
                (before.len() - before.trim_end_matches('\\').len()).is_multiple_of(2)
            };
            let end = rest.match_indices('"').map(|(at, _)| at).find(is_unescaped)?;
            let text = rest.get(..end)?;
            json = rest.get(end + 1..)?;
            if !json.trim_ascii_start().starts_with(':') {
                return Some((key, text));
            }
            key = text;
        }
    })
}
