//! Usage that comes as the spans of a trace.

use capstan_rules::{Caller, Rejection, Span, decide};

use crate::places::BYTES_PER_PLACE;
use crate::{Engine, Result};

/// Half a batch, so that decisions are not kept waiting behind a large export.
const SPANS_PER_COMMIT: usize = 256;

impl Engine {
    /// Records spans durably and in order, and gives the reason for each that was rejected. After an
    /// error, or [`Rejection::TooManyNew`], send them all again: a span counts once.
    pub async fn report_spans(&self, caller: &Caller, spans: &[Span]) -> Result<Vec<Rejection>> {
        let mut rejections = Vec::new();
        for spans in spans.chunks(SPANS_PER_COMMIT).map(<[_]>::to_vec) {
            let a_place_each = spans.len() * BYTES_PER_PLACE;
            let rejected = self.for_caller(caller, a_place_each, move |policy, agent, caller, ledger| {
                let mut rejected = Vec::new();
                for span in &spans {
                    rejected.extend(decide::report_span(policy, agent, caller, span, ledger).err());
                    if rejected.last().is_some_and(is_for_now) {
                        break;
                    }
                }
                rejected
            });
            rejections.extend(rejected.await?);
            if rejections.last().is_some_and(is_for_now) {
                break;
            }
        }
        Ok(rejections)
    }
}

/// The spans after it wait too, since children must come before their parents.
fn is_for_now(rejection: &Rejection) -> bool {
    matches!(rejection, Rejection::TooManyNew(_))
}
