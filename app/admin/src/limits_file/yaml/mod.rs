//! YAML as the JSON that a save takes, with the line of every field.
//!
//! This reads the parser's events. Through serde, `0.1` would pass through a float, the id `010` would
//! become a number, and reading would stop at the first mistake.

mod tree;
mod value;

use std::rc::Rc;

use capstan_rules::FieldError;
use serde_json::Value;

use self::tree::{Kind, Node};

pub(super) struct Yaml {
    root: Rc<Node>,
    pub value: Value,
    /// Those that leave the rest of the file readable, such as a key given twice.
    pub mistakes: Vec<FieldError>,
}

impl Yaml {
    pub fn read(file: &[u8]) -> Result<Self, FieldError> {
        // A byte-order mark overrides UTF-8.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(file);
        // NULs are UTF-16 without its mark, or no text at all.
        let is_foreign = |c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER);
        if let Some(index) = text.lines().position(|line| line.contains(is_foreign)) {
            return Err(unreadable(index + 1, "This is not UTF-8 text. Save the file as UTF-8."));
        }
        let root = tree::parse(&text)?;
        let mut mistakes = Vec::new();
        let value = value::of(&root, "", &mut mistakes);
        Ok(Self { root, value, mistakes })
    }

    /// The line of a path such as `tenants[0].quota.qps`, or of as much of it as the file has.
    pub fn line_of(&self, mut path: &str) -> usize {
        let (mut node, mut line) = (&self.root, self.root.line);
        while let Some((next_line, next, rest)) = step(node, path) {
            (node, line, path) = (next, next_line, rest.strip_prefix('.').unwrap_or(rest));
        }
        line
    }
}

fn step<'n, 'p>(node: &'n Node, path: &'p str) -> Option<(usize, &'n Rc<Node>, &'p str)> {
    match &node.kind {
        Kind::Scalar { .. } => None,
        Kind::List(items) => {
            let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
            items.get(index.parse::<usize>().ok()?).map(|item| (item.line, item, rest))
        }
        // A model's name may hold dots, so the longest key that fits is the one.
        Kind::Map(fields) => fields
            .iter()
            .filter_map(|field| Some((field.line, &field.value, path.strip_prefix(&field.key)?)))
            .filter(|(.., rest)| rest.is_empty() || rest.starts_with(['.', '[']))
            .min_by_key(|(.., rest)| rest.len()),
    }
}

fn unreadable(line: usize, message: impl Into<String>) -> FieldError {
    FieldError { line: Some(line), ..FieldError::new("", "INVALID_YAML", message) }
}
