//! A CSV file whose cells can be replaced while every other byte stays as it is.
//!
//! A library's reader does not say where each cell lies, and its writer would quote them anew.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, WINDOWS_1252};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};
use crate::machine::folders::shown;

const DELIMITERS: [u8; 4] = *b",;\t|";
const UTF_8_MARK: &[u8] = b"\xef\xbb\xbf";
const MAX_MEBIBYTES: u64 = 64;

/// A table, with the bytes that it was read from.
pub struct Sheet {
    /// The file's name as messages show it.
    pub name: String,
    /// The rows that are not blank.
    pub rows: Vec<SheetRow>,
    /// The file's bytes, or for UTF-16 the same text in UTF-8.
    bytes: Vec<u8>,
    /// The kind of UTF-16 that the file is in, if any.
    utf_16: Option<&'static Encoding>,
    delimiter: u8,
}

/// One row of a [`Sheet`]. It has at least one cell.
pub struct SheetRow {
    /// The line on which it starts, counted from 1.
    pub line: usize,
    cells: Vec<Cell>,
}

struct Cell {
    /// Its value, without quotes or the spaces around it, and with full-width signs as plain ones.
    text: String,
    span: Range<usize>,
    is_quoted: bool,
}

/// New values for cells, by the index of their row and then of their column.
pub type Edits = BTreeMap<usize, BTreeMap<usize, String>>;

impl SheetRow {
    /// The value in `column`, which is empty if the row ends before it.
    pub fn get(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &cell.text)
    }

    /// The values of all its cells.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.text.as_str())
    }
}

impl Sheet {
    /// Reads the file at `path` with the first delimiter under which `recognise` makes something of
    /// it. Returns `None` if there is none.
    pub fn read<T>(
        path: &Path,
        recognise: impl Fn(&Self) -> Result<Option<T>>,
    ) -> Result<Option<(Self, T)>> {
        let name = shown(path);
        let limit = MAX_MEBIBYTES << 20;
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
        let help = "give the CSV file that the platform exported";
        if let Err(error) = read {
            return Err(Error::caller(format!("cannot read {name}: {error}"), help));
        }
        if bytes.len() as u64 > limit {
            let message = format!("{name} is over the limit of {MAX_MEBIBYTES} MiB");
            return Err(Error::caller(message, help));
        }
        Self::parse(&name, &bytes, recognise)
    }

    /// Does what [`Sheet::read`] does, for a file of this `name` that holds `bytes`.
    pub fn parse<T>(
        name: &str,
        bytes: &[u8],
        recognise: impl Fn(&Self) -> Result<Option<T>>,
    ) -> Result<Option<(Self, T)>> {
        let mut sheet = Self {
            name: name.into(),
            rows: Vec::new(),
            bytes: bytes.into(),
            utf_16: None,
            delimiter: DELIMITERS[0],
        };
        if let Some((encoding, _)) = Encoding::for_bom(bytes)
            && encoding != UTF_8
        {
            sheet.bytes = encoding
                .decode_without_bom_handling(bytes)
                .0
                .as_bytes()
                .into();
            sheet.utf_16 = Some(encoding);
        }

        let mut delimiters = DELIMITERS;
        let count = |delimiter: &u8| bytes.iter().filter(|byte| *byte == delimiter).count();
        delimiters.sort_by_cached_key(|delimiter| std::cmp::Reverse(count(delimiter)));
        let mut first_error = None;
        for delimiter in delimiters {
            sheet.delimiter = delimiter;
            match sheet.split().and_then(|()| recognise(&sheet)) {
                Ok(Some(recognised)) => return Ok(Some((sheet, recognised))),
                Ok(None) => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(None), Err)
    }

    /// An error about `row`.
    pub fn error_at(&self, row: &SheetRow, message: &str, help: &str) -> Error {
        Error::caller(format!("{}:{}: {message}", self.name, row.line), help)
    }

    /// The file's bytes with `edits` made.
    pub fn with(&self, edits: &Edits) -> Vec<u8> {
        let mut edited = Vec::new();
        let mut copied = 0;
        for (&row, of_row) in edits {
            let cells = &self.rows[row].cells;
            let mut width = cells.len();
            for (&column, value) in of_row {
                let cell = &cells[column.min(cells.len() - 1)];
                if column < cells.len() {
                    edited.extend(&self.bytes[copied..cell.span.start]);
                } else {
                    edited.extend(&self.bytes[copied..cell.span.end]);
                    edited.extend(vec![self.delimiter; column + 1 - width]);
                    width = column + 1;
                }
                let needs_quotes = cell.is_quoted || value.as_bytes().contains(&self.delimiter);
                let quote = if needs_quotes { "\"" } else { "" };
                edited.extend(format!("{quote}{value}{quote}").bytes());
                copied = cell.span.end;
            }
        }
        edited.extend(&self.bytes[copied..]);

        let Some(encoding) = self.utf_16 else {
            return edited;
        };
        let to_bytes = if encoding == UTF_16BE {
            u16::to_be_bytes
        } else {
            u16::to_le_bytes
        };
        let text = String::from_utf8_lossy(&edited);
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    fn split(&mut self) -> Result<()> {
        let bytes = &self.bytes;
        let mut rows = Vec::new();
        let mut at = if bytes.starts_with(UTF_8_MARK) {
            UTF_8_MARK.len()
        } else {
            0
        };
        let mut line = 1;
        while at < bytes.len() {
            let row_start = at;
            let mut cells = Vec::new();
            loop {
                let cell = self.cell_at(at).ok_or_else(|| {
                    let message = format!("{}:{line}: a quote is never closed", self.name);
                    Error::caller(message, "export the file again")
                })?;
                at = cell.span.end + 1;
                cells.push(cell);
                if bytes.get(at - 1) != Some(&self.delimiter) {
                    break;
                }
            }
            if bytes[at - 1..].starts_with(b"\r\n") {
                at += 1;
            }
            if cells.iter().any(|cell| !cell.text.is_empty()) {
                rows.push(SheetRow { line, cells });
            }
            let line_ends = bytes[row_start..at.min(bytes.len())].iter();
            line += line_ends.filter(|&&byte| byte == b'\n').count().max(1);
        }
        self.rows = rows;
        Ok(())
    }

    /// The cell that starts at `start`, unless its quote is never closed.
    fn cell_at(&self, start: usize) -> Option<Cell> {
        let bytes = &self.bytes;
        let spaces = bytes[start..].iter().take_while(|&&byte| byte == b' ');
        let mut at = start + spaces.count();
        let is_quoted = bytes.get(at) == Some(&b'"');

        let mut value = Vec::new();
        let mut is_inside_quotes = false;
        while let Some(&byte) = bytes.get(at) {
            if is_inside_quotes && bytes[at..].starts_with(b"\"\"") {
                value.push(byte);
                at += 1;
            } else if is_quoted && byte == b'"' {
                is_inside_quotes = !is_inside_quotes;
            } else if !is_inside_quotes && [self.delimiter, b'\r', b'\n'].contains(&byte) {
                break;
            } else {
                value.push(byte);
            }
            at += 1;
        }
        if is_inside_quotes {
            return None;
        }
        // Excel's plain CSV is in the system's code page. Ids and numbers read the same in any.
        let text = match str::from_utf8(&value) {
            Ok(text) => text.into(),
            Err(_) => WINDOWS_1252.decode(&value).0,
        };
        Some(Cell {
            text: text.trim().nfkc().collect(),
            span: start..at,
            is_quoted,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Puts `1,5` into the third cell of the second row that is not blank.
    fn edited(bytes: &[u8]) -> Result<Vec<u8>> {
        let has_header = |sheet: &Sheet| Ok((sheet.rows[0].get(1) == "b").then_some(()));
        let (sheet, ()) = Sheet::parse("a.csv", bytes, has_header)?.unwrap();
        Ok(sheet.with(&Edits::from([(1, [(2, "1,5".into())].into())])))
    }

    #[test]
    fn one_cell_changes_and_no_other_byte() {
        let table: [(&[u8], &[u8]); 7] = [
            (b"a,b,c\nx,y,\n", b"a,b,c\nx,y,\"1,5\"\n"),
            (
                b"a;b;c\r\n\r\nx,,,,,,;y;7;z",
                b"a;b;c\r\n\r\nx,,,,,,;y;1,5;z",
            ),
            (
                b"a\tb\tc\r\xe9\t\"y\"\t\"\"\r",
                b"a\tb\tc\r\xe9\t\"y\"\t\"1,5\"\r",
            ),
            (b"a;b\n\"x;\n\"\"\";y;;\n", b"a;b\n\"x;\n\"\"\";y;1,5;\n"),
            (
                b"\xef\xbb\xbf\"a\";b;c\nx\n",
                b"\xef\xbb\xbf\"a\";b;c\nx;;1,5\n",
            ),
            (b"a;b;c\nx;y;", b"a;b;c\nx;y;1,5"),
            (
                b"\xff\xfea\0;\0b\0\n\0x\0;\0;\0",
                b"\xff\xfea\0;\0b\0\n\0x\0;\0;\x001\0,\x005\0",
            ),
        ];
        for (before, after) in table {
            assert_eq!(edited(before).unwrap(), after, "{}", before.escape_ascii());
        }
    }

    #[test]
    fn a_file_that_is_cut_short_in_a_quote_is_refused_at_its_line() {
        let error = edited(b"a,b\n\"x\ny\",1\n\"z").unwrap_err();
        assert_eq!(error.message, "a.csv:4: a quote is never closed");
    }
}
