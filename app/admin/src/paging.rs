use std::str::FromStr;

use capstan_contract::Page;
use capstan_rules::FieldError;

use crate::Result;

const DEFAULT_SIZE: u32 = 100;
pub(crate) const MAX_SIZE: u32 = 500;

/// Which page of a list is wanted: the items after the one that the cursor names.
pub(crate) struct Paging<Cursor> {
    pub after: Option<Cursor>,
    size: u32,
}

impl<Cursor: FromStr + ToString> Paging<Cursor> {
    pub fn read(cursor: Option<&str>, limit: Option<u32>) -> Result<Self> {
        let size = limit.unwrap_or(DEFAULT_SIZE);
        if !(1..=MAX_SIZE).contains(&size) {
            return Err(FieldError::new("limit", "INVALID", format!("Ask for 1 to {MAX_SIZE} items.")).into());
        }
        let after = cursor.filter(|cursor| !cursor.is_empty()).map(str::parse).transpose();
        let after =
            after.map_err(|_| FieldError::new("cursor", "INVALID", "Send the `next` of the page before."))?;
        Ok(Self { after, size })
    }

    /// One more than fits, which shows whether there is another page.
    pub fn rows_to_fetch(&self) -> i64 {
        i64::from(self.size) + 1
    }

    pub fn page<T>(&self, mut items: Vec<T>, cursor_of: impl Fn(&T) -> Cursor) -> Page<T> {
        let has_more = items.len() > self.size as usize;
        items.truncate(self.size as usize);
        let next = items.last().filter(|_| has_more).map(|last| cursor_of(last).to_string());
        Page { items, next }
    }
}
