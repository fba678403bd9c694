//! One YAML document as a tree of bounded size, with its aliases and merge keys resolved.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use capstan_contract::MAX_LIMITS_FILE_BYTES;
use capstan_rules::FieldError;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::unreadable;

const MAX_DEPTH: usize = 32;
/// What a value counts for beside its text, so that a file holds a million at most.
const BYTES_PER_VALUE: usize = 32;
const MAX_EXPANDED_BYTES: usize = 2 * MAX_LIMITS_FILE_BYTES;

type Result<T> = std::result::Result<T, FieldError>;

pub struct Node {
    pub line: usize,
    pub kind: Kind,
}

pub enum Kind {
    Scalar { text: String, is_plain: bool },
    List(Vec<Rc<Node>>),
    Map(Vec<Field>),
}

#[derive(Clone)]
pub struct Field {
    pub key: String,
    pub line: usize,
    pub value: Rc<Node>,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Scalar { text, is_plain: true }
            if ["", "~", "null", "Null", "NULL"].contains(&text.as_str()))
    }
}

pub fn parse(text: &str) -> Result<Rc<Node>> {
    let mut reader =
        Reader { text, events: Parser::new_from_str(text), anchors: HashMap::new(), bytes: 0, deepest: 0 };
    let mut root = None;
    loop {
        match reader.event()? {
            (Event::StreamEnd { .. }, _) => break,
            (Event::DocumentStart { .. }, line) => {
                // A `---` with nothing after it does no harm.
                let document = reader.node(0)?.filter(|document| !document.is_null());
                if root.is_some() && document.is_some() {
                    return Err(unreadable(line, "A second document starts here. Put all sections in one."));
                }
                root = root.or(document);
            }
            _ => {}
        }
    }
    Ok(root.unwrap_or_else(|| Rc::new(Node { line: 1, kind: Kind::Map(Vec::new()) })))
}

struct Anchored {
    node: Rc<Node>,
    bytes: usize,
    height: usize,
}

struct Reader<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchored>,
    /// The size so far, with each alias written out.
    bytes: usize,
    /// The lowest level reached inside the node that is being read.
    deepest: usize,
}

impl<'a> Reader<'a> {
    fn event(&mut self) -> Result<(Event<'a>, usize)> {
        match self.events.next() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => Err(bad_syntax(&error, self.text)),
            None => Ok((Event::stream_end(), 0)),
        }
    }

    /// `None` at the end of a list or a map.
    fn node(&mut self, depth: usize) -> Result<Option<Rc<Node>>> {
        let (event, line) = self.event()?;
        if let Some(id) = event.alias_id() {
            let unfinished = || unreadable(line, "An alias cannot be inside what it stands for.");
            let Anchored { node, bytes, height } = self.anchors.get(&id).ok_or_else(unfinished)?;
            let (node, bytes, height) = (node.clone(), *bytes, *height);
            return self.grow(bytes, depth + height, line).map(|()| Some(node));
        }
        if !event.is_node() {
            return Ok(None);
        }
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            return Err(unreadable(line, format!("The tag {} means nothing here.", tag.original())));
        }
        let (bytes_before, deepest_before) = (self.bytes, std::mem::take(&mut self.deepest));
        self.grow(BYTES_PER_VALUE + event.scalar().map_or(0, |(text, _)| text.len()), depth, line)?;
        let kind = match &event {
            Event::Scalar { value, style, tag, .. } => {
                Kind::Scalar { text: value.to_string(), is_plain: is_plain(*style, tag.as_deref()) }
            }
            Event::SequenceStart { .. } => {
                Kind::List(std::iter::from_fn(|| self.node(depth + 1).transpose()).collect::<Result<_>>()?)
            }
            _ => Kind::Map(self.fields(depth + 1)?),
        };
        let node = Rc::new(Node { line, kind });
        if let Some(id) = event.anchor_id() {
            let (bytes, height) = (self.bytes - bytes_before, self.deepest - depth);
            self.anchors.insert(id, Anchored { node: node.clone(), bytes, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(Some(node))
    }

    fn fields(&mut self, depth: usize) -> Result<Vec<Field>> {
        let (mut own, mut inherited) = (Vec::new(), Vec::new());
        while let Some(key) = self.node(depth)? {
            let (Kind::Scalar { text, is_plain }, Some(value)) = (&key.kind, self.node(depth)?) else {
                return Err(unreadable(key.line, "A key is a name, not a list or a map."));
            };
            if !is_plain || text != "<<" {
                own.push(Field { key: text.clone(), line: key.line, value });
                continue;
            }
            let sources =
                if let Kind::List(maps) = &value.kind { maps } else { std::slice::from_ref(&value) };
            for source in sources {
                let Kind::Map(fields) = &source.kind else {
                    return Err(unreadable(key.line, "<< takes a map, or a list of maps."));
                };
                inherited.extend_from_slice(fields);
            }
        }
        if !inherited.is_empty() {
            let mut taken: HashSet<_> = own.iter().map(|field| field.key.clone()).collect();
            own.extend(inherited.into_iter().filter(|field| taken.insert(field.key.clone())));
        }
        Ok(own)
    }

    fn grow(&mut self, bytes: usize, depth: usize, line: usize) -> Result<()> {
        (self.bytes, self.deepest) = (self.bytes + bytes, self.deepest.max(depth));
        if depth > MAX_DEPTH {
            return Err(unreadable(line, format!("Nest at most {MAX_DEPTH} levels deep.")));
        }
        if self.bytes > MAX_EXPANDED_BYTES {
            return Err(unreadable(line, "The file holds too many values, counting each alias in full."));
        }
        Ok(())
    }
}

fn is_plain(style: ScalarStyle, tag: Option<&Tag>) -> bool {
    style.is_plain() && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"))
}

fn bad_syntax(error: &ScanError, text: &str) -> FieldError {
    let (line, cause) = (error.marker().line(), error.info());
    let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    if written.trim_start_matches(' ').starts_with('\t') {
        return unreadable(line, "This line is indented with a tab. YAML takes spaces only.");
    }
    // Text pasted from a page has these, and the parser stumbles only some lines later.
    let has_false_space = |written: &str| {
        written.trim_start_matches([' ', '-']).starts_with('\u{a0}') || written.contains(":\u{a0}")
    };
    if let Some(index) = text.lines().take(line).position(has_false_space) {
        return unreadable(index + 1, "This line has a no-break space where YAML needs an ordinary one.");
    }
    if written.starts_with("```") {
        return unreadable(line, "This line is Markdown's, not YAML. Take it out.");
    }
    let is_pattern = written.contains('*') && (cause.contains("alias") || cause.contains("anchor"));
    let advice = if is_pattern { " Put quotes around a pattern that starts with *." } else { "" };
    unreadable(line, format!("This is not YAML: {cause}.{advice}"))
}
