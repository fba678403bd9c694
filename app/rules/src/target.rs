//! Tool names, and the patterns that caps match them with.

use std::sync::Arc;

use wildmatch::WildMatchPattern;

use crate::names::{line, parsed_text};

const MAX_BYTES: usize = 256;

/// `*` is the only wildcard: no name can hold the NUL given for the other.
type Pattern = WildMatchPattern<'*', '\0'>;

/// The tool that a call names. Two spellings of one tool are equal.
#[derive(Clone, Debug)]
pub struct Tool {
    given: Arc<str>,
    canonical: Arc<str>,
}

impl Tool {
    pub fn parse(text: &str) -> Result<Self, String> {
        let given = line(text, MAX_BYTES)?;
        let lower = given.to_lowercase();
        let mcp = lower.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
        let canonical = match mcp.filter(|(server, _)| !server.contains('/')).or(lower.split_once('/')) {
            None => one_separator(&lower),
            Some((server, name)) if server.trim().is_empty() || name.trim().is_empty() => {
                return Err("Name both parts, as in stripe/refund, or the tool alone.".into());
            }
            Some((server, name)) => format!("{}/{}", server.trim(), one_separator(name.trim())),
        };
        Ok(Self { given: given.into(), canonical: canonical.into() })
    }

    /// As the caller spelt it.
    pub fn as_str(&self) -> &str {
        &self.given
    }

    /// `server/tool` or `tool`, in lower case, with `_` for each separator in the tool part.
    pub fn canonical(&self) -> &str {
        &self.canonical
    }

    /// Whether a proposal by this name can be the call that later runs as `run`.
    pub(crate) fn may_run_as(&self, run: &Tool) -> bool {
        self == run
            || match (split(&self.canonical), split(&run.canonical)) {
                ((None, proposed), (Some(server), name)) => {
                    proposed == name || proposed == joined(server, name)
                }
                _ => false,
            }
    }
}

impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        self.canonical == other.canonical
    }
}
impl Eq for Tool {}

impl std::hash::Hash for Tool {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.canonical.hash(state);
    }
}

parsed_text!(Tool);

/// What a cap counts: `server/tool`, `server/*`, or a name or `*` pattern on any server.
#[derive(Clone, Debug)]
pub struct Target(Arc<Patterns>);

#[derive(Debug)]
struct Patterns {
    given: Arc<str>,
    canonical: String,
    server: Option<Pattern>,
    name: Pattern,
    without_server: Pattern,
}

impl Target {
    pub fn parse(text: &str) -> Result<Self, String> {
        let Tool { given, canonical } = Tool::parse(text)?;
        // Each of these would save, and then never match what its author meant.
        if canonical.contains(|c: char| c == ',' || c.is_whitespace()) {
            return Err("Name one tool or pattern. For a space or a comma in a tool's name, write *.".into());
        }
        if !canonical.contains('/') && canonical.starts_with("mcp__") {
            return Err("For every tool of a server, write server/* or mcp__server__*.".into());
        }
        let mut canonical = canonical.to_string();
        while canonical.contains("**") {
            canonical = canonical.replace("**", "*");
        }
        if let Some(name) = canonical.strip_prefix("*/").filter(|name| !name.contains('/')) {
            canonical = name.to_owned();
        }
        let (server, name) = split(&canonical);
        Ok(Self(Arc::new(Patterns {
            given,
            server: server.map(Pattern::new),
            name: Pattern::new(name),
            without_server: Pattern::new(&server.map_or(name.to_owned(), |server| joined(server, name))),
            canonical,
        })))
    }

    /// As its author spelt it.
    pub fn as_str(&self) -> &str {
        &self.0.given
    }

    pub fn canonical(&self) -> &str {
        &self.0.canonical
    }

    pub fn matches(&self, tool: &Tool) -> bool {
        self.matches_canonical(tool.canonical())
    }

    pub(crate) fn matches_canonical(&self, tool: &str) -> bool {
        match split(tool) {
            (None, name) => self.0.without_server.matches(name),
            (Some(server), name) => {
                self.0.server.as_ref().is_none_or(|pattern| pattern.matches(server))
                    && self.0.name.matches(name)
            }
        }
    }

    /// Whether every tool that `narrower` names is one of this target's. Only a `*` here can match a
    /// `*` there, so matching the pattern's own text decides it.
    pub fn covers(&self, narrower: &Target) -> bool {
        (self.0.server.is_none() || narrower.0.server.is_some())
            && self.matches_canonical(narrower.canonical())
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.canonical() == other.canonical()
    }
}
impl Eq for Target {}
parsed_text!(Target);

fn split(canonical: &str) -> (Option<&str>, &str) {
    canonical.split_once('/').map_or((None, canonical), |(server, name)| (Some(server), name))
}

fn joined(server: &str, name: &str) -> String {
    format!("{}_{name}", one_separator(server))
}

fn one_separator(name: &str) -> String {
    name.replace(['.', '-'], "_")
}
