//! Writes the site into a folder that may hold the instructor's files too.
//!
//! Each file ends with a comment that holds a checksum of its path and its text. A file is replaced or deleted only if
//! that still holds, so one that was added, copied or edited by hand is never lost.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use rayon::prelude::*;

use super::output::warn;
use crate::error::{Error, IoContext, Result};
use crate::hash;
use crate::machine::folders::{self, shown};
use crate::report::site::FOLDERS;

const MARK: &str = ".runner-site";
/// The mark is empty in a site whose files have no checksums.
const MARK_TEXT: &str = "Each file of the runner's ends with its checksum.\n";
/// Every page of such a site has these in its head.
const PAGE_SIGNATURE: [&str; 2] = [
    "<link rel=\"icon\" href=\"data:,\">\n",
    "tables.js\"></script>\n</head>\n",
];
const CHECKSUM_LABEL: &str = "written by runner, checksum";

#[derive(PartialEq)]
enum Author {
    Nobody,
    Runner,
    /// The runner wrote it, and it has since been edited or moved.
    Both,
    Instructor,
}

struct Site<'a> {
    folder: &'a Path,
    has_checksums: bool,
}

/// `files` has each file's path and text.
pub fn write(folder: &Path, files: Vec<(String, String)>) -> Result<()> {
    let site = Site::open(folder)?;
    files
        .par_iter()
        .try_for_each(|(name, text)| site.require_replaceable(name, text))?;
    site.delete_pages_but(&files.iter().map(|(name, _)| name.as_str()).collect())?;
    for inner in FOLDERS.map(|name| folder.join(name)) {
        fs::create_dir_all(&inner).or_cannot_write(&inner)?;
    }
    files.into_par_iter().try_for_each(|(name, text)| {
        let path = folder.join(&name);
        let last_line = checksum_line(&name, &text);
        fs::write(&path, text + &last_line).or_cannot_write(&path)
    })?;
    folders::write_atomically(&folder.join(MARK), MARK_TEXT.as_bytes())
}

impl<'a> Site<'a> {
    fn open(folder: &'a Path) -> Result<Self> {
        let mark = folder.join(MARK);
        if !mark.exists() && (folder.is_file() || !folders::entries(folder)?.is_empty()) {
            let message = format!(
                "{} holds something other than a site of the runner's",
                shown(folder)
            );
            return Err(Error::caller(
                message,
                "give --output a new or empty folder",
            ));
        }
        folders::create_new(&mark, MARK_TEXT.as_bytes())?;
        Ok(Self {
            folder,
            has_checksums: mark.metadata().or_cannot_read(&mark)?.len() > 0,
        })
    }

    fn require_replaceable(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder.join(name);
        let whose = match self.author_of(name)? {
            Author::Nobody | Author::Runner => return Ok(()),
            // Nothing is lost where the text stays the same.
            _ if path.is_file() && fs::read(&path).or_cannot_read(&path)? == text.as_bytes() => {
                return Ok(());
            }
            Author::Both => "was edited after the runner wrote it",
            Author::Instructor => "the runner did not write",
        };
        let message = format!("the site would replace {}, which {whose}", shown(&path));
        Err(Error::caller(
            message,
            "move or delete it, or give --output another folder",
        ))
    }

    /// The pages of an earlier site go, since they may bear names that this one must not.
    fn delete_pages_but(&self, kept: &HashSet<&str>) -> Result<()> {
        for inner in FOLDERS {
            for path in folders::entries(&self.folder.join(inner))? {
                let name = format!("{inner}/{}", folders::name_of(&path));
                if !name.ends_with(".html") || kept.contains(name.as_str()) {
                    continue;
                }
                match self.author_of(&name)? {
                    Author::Runner => folders::remove_if_there(&path)?,
                    Author::Both => warn(&format!(
                        "{} is an earlier page that was edited or copied, so it stays, with any names in it",
                        shown(&path)
                    )),
                    Author::Nobody | Author::Instructor => {}
                }
            }
        }
        Ok(())
    }

    fn author_of(&self, name: &str) -> Result<Author> {
        let path = self.folder.join(name);
        let metadata = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Author::Nobody),
            metadata => metadata.or_cannot_read(&path)?,
        };
        if !metadata.is_file() {
            return Ok(Author::Instructor);
        }
        let bytes = fs::read(&path).or_cannot_read(&path)?;
        let whole = String::from_utf8_lossy(&bytes);
        let (text, last_line) = whole.split_at(whole.trim_end().rfind('\n').map_or(0, |at| at + 1));
        Ok(if whole.is_empty() {
            // A run that was killed, or that filled the disk, can leave one.
            Author::Nobody
        } else if last_line == checksum_line(name, text) {
            Author::Runner
        } else if whole.contains(CHECKSUM_LABEL) {
            Author::Both
        } else if !self.has_checksums && is_page_without_checksum(name, &whole) {
            Author::Runner
        } else {
            Author::Instructor
        })
    }
}

/// A task's page marks the link to itself, which tells it from a copy under another name.
fn is_page_without_checksum(name: &str, text: &str) -> bool {
    let is_moved = name.starts_with(FOLDERS[0])
        && !text.contains(&format!("href=\"../{name}\" aria-current=\"page\""));
    !is_moved && PAGE_SIGNATURE.iter().all(|part| text.contains(part))
}

fn checksum_line(name: &str, text: &str) -> String {
    let checksum = hash::of(&[name.as_bytes(), text.as_bytes()]);
    if name.ends_with(".html") {
        format!("<!-- {CHECKSUM_LABEL} {checksum} -->\n")
    } else {
        format!("/* {CHECKSUM_LABEL} {checksum} */\n")
    }
}
