//! Lists and reads the entries of a zip. Nothing here trusts a name or a declared size.

use std::io::{self, Read, Seek};

use jiff::civil;
use zip::ZipArchive;
use zip::result::ZipResult;

/// The first year that a zip can name, which is what writers put where they have no date.
const YEAR_OF_NO_DATE: u16 = 1980;

/// One file of a zip.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// Its place in the zip's directory.
    pub index: usize,
    /// Its name, with `/` in place of the backslashes that some Windows programs write.
    pub path: String,
    /// The size that the zip declares for it.
    pub declared_bytes: u64,
    /// Whether it is a symbolic link.
    pub is_link: bool,
    /// Its date, in a time zone that the zip does not name.
    pub date: Option<civil::DateTime>,
}

/// The files of `zip`, without its folders.
pub fn entries<R: Read + Seek>(zip: &ZipArchive<R>) -> ZipResult<Vec<Entry>> {
    let mut entries = Vec::new();
    for index in 0..zip.len() {
        let file = zip.by_index_data(index)?;
        // Canvas and macOS write UTF-8 without setting the flag that says so.
        let name = match str::from_utf8(file.name_raw()) {
            Ok(name) => name.into(),
            Err(_) => file.name()?,
        };
        let path = name.replace('\\', "/");
        if path.ends_with('/') {
            continue;
        }
        entries.push(Entry {
            index,
            path,
            declared_bytes: file.size(),
            is_link: file.is_symlink(),
            date: file.last_modified().and_then(valid_date),
        });
    }
    Ok(entries)
}

/// The start of `entry`, up to `most_bytes`.
pub fn read<R: Read + Seek>(
    zip: &mut ZipArchive<R>,
    entry: &Entry,
    most_bytes: u64,
) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = zip.by_index(entry.index)?;
    file.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether `path` is named as a zip is.
pub fn is_zip(path: &str) -> bool {
    path.to_lowercase().ends_with(".zip")
}

/// Whether macOS or Windows put the file at `path` there, and no person.
pub fn is_litter(path: &str) -> bool {
    path.split('/').any(|part| {
        matches!(part, "__MACOSX" | ".DS_Store" | "Thumbs.db" | "desktop.ini")
            || part.starts_with("._")
    })
}

fn valid_date(date: zip::DateTime) -> Option<civil::DateTime> {
    if date.year() == YEAR_OF_NO_DATE {
        return None;
    }
    let day = civil::Date::new(date.year() as i16, date.month() as i8, date.day() as i8).ok()?;
    let time = civil::Time::new(
        date.hour() as i8,
        date.minute() as i8,
        date.second() as i8,
        0,
    );
    Some(day.to_datetime(time.ok()?))
}
