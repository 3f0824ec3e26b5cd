//! Writes rows as CSV.

use crate::error::{IoContext, Result};

/// The CSV text for `rows`, whose text cells the caller has passed through `escape::spreadsheet`.
pub fn to_csv(rows: &[Vec<String>]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row).or_cannot("make the CSV")?;
    }
    writer.flush().or_cannot("make the CSV")?;
    Ok(String::from_utf8_lossy(writer.get_ref()).into_owned())
}
