//! An export's spans, in the order that the engine takes them.

use std::collections::HashSet;

use capstan_rules::{CallId, Span};
use indexmap::IndexMap;

use super::attributes::{Attributes, Party};
use super::otlp::{self, Export, PartialSuccess};

#[derive(Default)]
pub struct Batch {
    pub spans: Vec<Span>,
    pub rejected: Option<PartialSuccess>,
}

impl Batch {
    pub fn of(export: &Export, in_headers: &Party) -> Self {
        let mut batch = Self::default();
        for group in &export.resource_spans {
            let party = Attributes(&group.resource.attributes).party(in_headers);
            for span in group.scope_spans.iter().flat_map(|scope| &scope.spans) {
                batch.add(span, &party);
            }
        }
        Self { spans: children_first(batch.spans), ..batch }
    }

    /// Counts a rejected span. The first gives the reason.
    pub fn reject(&mut self, why: String) {
        self.rejected
            .get_or_insert(PartialSuccess { rejected_spans: 0, error_message: why })
            .rejected_spans += 1;
    }

    fn add(&mut self, span: &otlp::Span, party: &Result<Party, String>) {
        let usage = Attributes(&span.attributes).usage(party).unwrap_or_else(|why| {
            self.reject(why);
            None
        });
        match id_of(&span.trace_id, &span.span_id) {
            Some(id) => {
                self.spans.push(Span { id, parent: id_of(&span.trace_id, &span.parent_span_id), usage })
            }
            None if usage.is_none() => {}
            None => {
                self.reject("A span needs a trace id of 32 hex digits and a span id of 16, not all 0.".into())
            }
        }
    }
}

fn id_of(trace: &[u8], span: &[u8]) -> Option<CallId> {
    let (trace, span) =
        (u128::from_be_bytes(trace.try_into().ok()?), u64::from_be_bytes(span.try_into().ok()?));
    format!("{trace:032x}-{span:016x}").parse().ok().filter(|_| trace != 0 && span != 0)
}

/// Also points each span past any ancestors here that state no usage.
fn children_first(spans: Vec<Span>) -> Vec<Span> {
    let here: HashSet<_> = spans.iter().map(|span| span.id.clone()).collect();
    let mut by_parent = IndexMap::<_, Vec<_>>::new();
    for span in spans {
        by_parent.entry(span.parent.clone().filter(|parent| here.contains(parent))).or_default().push(span);
    }
    let (mut unvisited, mut ordered) = (by_parent.swap_remove(&None).unwrap_or_default(), Vec::new());
    while let Some(span) = unvisited.pop() {
        let parent = if span.usage.is_some() { Some(span.id.clone()) } else { span.parent.clone() };
        let children = by_parent.swap_remove(&Some(span.id.clone())).into_iter().flatten();
        unvisited.extend(children.map(|child| Span { parent: parent.clone(), ..child }));
        ordered.push(span);
    }
    // Any that are left are their own ancestors.
    ordered.extend(by_parent.into_values().flatten());
    ordered.into_iter().rev().filter(|span| span.usage.is_some() || span.parent.is_some()).collect()
}
