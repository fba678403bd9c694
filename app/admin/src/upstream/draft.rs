//! Reads a save. No message repeats what was sent, since a key may have been pasted in any field.

use capstan_contract::UpstreamKind;
use capstan_rules::input::{self, Fields};
use serde_json::Value;

use super::stored::Stored;
use crate::{Result, SecretKey, outbound};

const MAX_KEY_BYTES: usize = 8000;

/// The upstream as it is once `body` is applied to it.
pub(super) fn apply(
    name: &str,
    before: Option<&Stored>,
    body: &Value,
    secret_key: &SecretKey,
) -> Result<Stored> {
    let (mut after, entered) = input::read(body, |fields| {
        let (kind, url) = match before {
            None => (fields.required("kind"), fields.required::<String>("url")),
            Some(before) => (
                fields.optional("kind").or(Some(before.kind)),
                fields.optional("url").or(Some(before.url.clone())),
            ),
        };
        let url = url.and_then(|url| {
            clean_url(&url, kind.unwrap_or(UpstreamKind::Mcp))
                .map_err(|why| fields.reject("url", "INVALID", why))
                .ok()
        });
        let entered = entered_key(fields);
        for read_only in ["has_api_key", "api_key_problem"] {
            fields.raw(read_only);
        }
        if fields.raw("name").is_some_and(|sent| sent != name) {
            fields.reject(
                "name",
                "INVALID",
                "An upstream cannot be renamed. Add another, and delete this one.",
            );
        }
        let sealed_key = before.and_then(|before| before.sealed_key.clone());
        let after = Stored { name: name.to_owned(), kind: kind?, url: url?, sealed_key };
        if after.sealed_key.is_some() && body.get("api_key").is_none() && before != Some(&after) {
            let why =
                "Enter the key again, or remove it. A saved key is never sent to a changed URL or kind.";
            fields.reject("api_key", "REQUIRED", why);
        }
        Some((after, entered))
    })?;
    if let Some(api_key) = entered {
        after.seal(secret_key, api_key.as_deref())?;
    }
    Ok(after)
}

/// `None` keeps the saved key, and `Some(None)` removes it.
fn entered_key(fields: &mut Fields) -> Option<Option<String>> {
    match fields.raw("api_key")? {
        Value::Null => Some(None),
        value => clean_key(value).map_err(|why| fields.reject("api_key", "INVALID", why)).ok().map(Some),
    }
}

fn clean_key(value: &Value) -> std::result::Result<String, &'static str> {
    let key = value.as_str().ok_or("Expected text.")?.trim();
    match key.strip_prefix("Bearer ").unwrap_or(key).trim_start() {
        // An unset variable in a script must not wipe the key.
        "" => Err("This is empty. Leave it out to keep the saved key, or send null to have none."),
        key if key.len() > MAX_KEY_BYTES => Err("This is too long to be a key."),
        key if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(key.to_owned()),
        _ => Err("A key has no spaces, line breaks or special characters inside it. Copy it again."),
    }
}

fn clean_url(text: &str, kind: UpstreamKind) -> std::result::Result<String, &'static str> {
    let mut url = outbound::web_url(text)?;
    if kind == UpstreamKind::Mcp {
        return Ok(url.into());
    }
    if url.query().is_some() {
        return Err("Leave out the ? and what follows it.");
    }
    let mut path = url.path().to_owned();
    while let Some(shorter) = path.strip_suffix('/').or(path.strip_suffix("/v1")) {
        path.truncate(shorter.len());
    }
    url.set_path(&path);
    Ok(url.as_str().trim_end_matches('/').to_owned())
}
