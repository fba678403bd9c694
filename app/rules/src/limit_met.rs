//! A limit as a refused call met it.

use serde::{Deserialize, Serialize};

use crate::{Amount, Code, LimitKind, Meter, Source, Unit, tally};

/// A limit that stopped or held a call, or would have, with its count at that moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LimitMet {
    pub id: String,
    pub kind: LimitKind,
    pub source: Source,
    /// The refusal that it gave, or would have given.
    pub code: Code,
    pub unit: Unit,
    pub used: Amount,
    pub limit: Amount,
}

impl LimitMet {
    pub(crate) fn of(meter: &Meter, code: Code) -> Self {
        let Meter { kind, source, unit, used, limit, .. } = *meter;
        let (used, limit) = (unit.amount(used), unit.amount(limit));
        Self { id: meter.id.to_string(), kind, source, code, unit, used, limit }
    }

    pub(crate) fn tally_item(&self) -> String {
        tally::limit_item(self.kind, self.source, &self.id)
    }
}
