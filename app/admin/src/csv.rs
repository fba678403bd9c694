//! Exports that stream, open cleanly in a spreadsheet, and keep text as text.

use futures::stream::BoxStream;
use futures::{Stream, StreamExt, stream};

use crate::Result;
use crate::failure::unexpected;

/// Without it, Excel reads the file in the machine's own code page.
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// A file's bytes, a few rows at a time.
pub type Export = BoxStream<'static, Result<Vec<u8>>>;

pub(crate) struct Cell(String);

impl Cell {
    /// A number or a time that Capstan made.
    pub fn value(value: impl ToString) -> Self {
        Self(value.to_string())
    }

    /// Spreadsheets know this form, and not RFC 3339's. Name UTC in the header.
    pub fn time(time: capstan_rules::Time) -> Self {
        Self::value(time.format("%Y-%m-%d %H:%M:%S"))
    }

    /// Text from users. An apostrophe goes before any that a spreadsheet would run as a formula, or would
    /// turn into a number and so lose digits of.
    pub fn text(text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        let is_formula = text.starts_with(['\t', '\r'])
            || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        let is_digits = text.bytes().all(|byte| byte.is_ascii_digit());
        let survives = is_digits && text.len() < 12 && (text == "0" || !text.starts_with('0'));
        let is_number = text.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && text.bytes().all(|byte| b"0123456789.eE+-/:".contains(&byte));
        Self(if is_formula || (is_number && !survives) { format!("'{text}") } else { text.to_owned() })
    }

    pub fn maybe(text: Option<impl AsRef<str>>) -> Self {
        text.map_or(Self(String::new()), Self::text)
    }
}

pub(crate) fn export(
    header: &[&str],
    pages: impl Stream<Item = Result<Vec<Vec<Cell>>>> + Send + 'static,
) -> Export {
    let header = encode(BYTE_ORDER_MARK, vec![header.iter().map(Cell::value).collect()]);
    stream::iter([header]).chain(pages.map(|rows| encode(b"", rows?))).boxed()
}

/// The pages of a list that goes by cursors.
pub(crate) fn pages<T, Fetch>(
    fetch: impl Fn(Option<String>) -> Fetch,
    cells: fn(T) -> Vec<Cell>,
) -> impl Stream<Item = Result<Vec<Vec<Cell>>>>
where
    Fetch: Future<Output = Result<capstan_contract::Page<T>>>,
{
    stream::try_unfold(Some(None), move |cursor| {
        let page = cursor.map(&fetch);
        async move {
            let Some(page) = page else { return Ok(None) };
            let page = page.await?;
            Ok(Some((page.items.into_iter().map(cells).collect(), page.next.map(Some))))
        }
    })
}

fn encode(prefix: &[u8], rows: Vec<Vec<Cell>>) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(prefix.to_vec());
    for row in rows {
        writer.write_record(row.iter().map(|Cell(text)| text)).map_err(unexpected)?;
    }
    writer.into_inner().map_err(unexpected)
}
