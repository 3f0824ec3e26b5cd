//! Writes the site into a folder that may hold the instructor's files too.
//!
//! Each file ends with a comment that holds a checksum of its path and its text. A file is replaced
//! or deleted only if that checksum still holds, so one that was added, copied or edited by hand is
//! never lost.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use rayon::prelude::*;

use super::output::warn;
use crate::error::{Error, IoContext, Result};
use crate::hash;
use crate::machine::folders::{self, shown};
use crate::report::exporter::SiteFile;
use crate::report::exporters::site::{STUDENTS_FOLDER, TASKS_FOLDER};

const PAGE_FOLDERS: [&str; 2] = [TASKS_FOLDER, STUDENTS_FOLDER];
/// The file that marks a folder as a site of the runner's.
const MARKER: &str = ".runner-site";
/// The marker is empty in a site whose files have no checksums.
const MARKER_TEXT: &str = "Each file of the runner's ends with its checksum.\n";
/// Every page of a site without checksums has these in its head.
const PAGE_SIGNATURE: [&str; 2] = [
    "<link rel=\"icon\" href=\"data:,\">\n",
    "tables.js\"></script>\n</head>\n",
];
const CHECKSUM_LABEL: &str = "written by runner, checksum";

/// Whose work is at a path in the site's folder.
enum Author {
    /// There is no file, or an empty one.
    Nobody,
    /// The file is as the runner wrote it.
    Runner,
    /// The runner wrote it, and it has since been edited or moved.
    Both,
    /// The runner did not write it.
    Instructor,
}

/// Replaces the site in `folder` with `files`. It fails before it changes any page if that would
/// lose something of the instructor's.
pub fn write(folder: &Path, files: Vec<SiteFile>) -> Result<()> {
    let site = SiteFolder::open(folder)?;
    files
        .par_iter()
        .try_for_each(|file| site.require_replaceable(file))?;
    site.delete_other_pages(&files)?;

    for name in PAGE_FOLDERS {
        let path = folder.join(name);
        fs::create_dir_all(&path).or_cannot_write(&path)?;
    }
    files.into_par_iter().try_for_each(|file| {
        let path = folder.join(&file.path);
        let last_line = checksum_line(&file.path, &file.text);
        fs::write(&path, file.text + &last_line).or_cannot_write(&path)
    })?;
    folders::write_atomically(&folder.join(MARKER), MARKER_TEXT.as_bytes())
}

struct SiteFolder<'a> {
    folder: &'a Path,
    has_checksums: bool,
}

impl<'a> SiteFolder<'a> {
    fn open(folder: &'a Path) -> Result<Self> {
        let marker = folder.join(MARKER);
        if !marker.exists() && (folder.is_file() || !folders::entries(folder)?.is_empty()) {
            return Err(Error::caller(
                format!(
                    "{} holds something other than a site of the runner's",
                    shown(folder)
                ),
                "give --output a new or empty folder",
            ));
        }
        folders::create_new(&marker, MARKER_TEXT.as_bytes())?;
        let has_checksums = marker.metadata().or_cannot_read(&marker)?.len() > 0;
        Ok(Self {
            folder,
            has_checksums,
        })
    }

    fn require_replaceable(&self, file: &SiteFile) -> Result<()> {
        let reason = match self.author_of(&file.path)? {
            Author::Nobody | Author::Runner => return Ok(()),
            Author::Both => "was edited after the runner wrote it",
            Author::Instructor => "the runner did not write",
        };
        // Nothing is lost where the text stays the same.
        let path = self.folder.join(&file.path);
        if path.is_file() && fs::read(&path).or_cannot_read(&path)? == file.text.as_bytes() {
            return Ok(());
        }
        Err(Error::caller(
            format!("the site would replace {}, which {reason}", shown(&path)),
            "move or delete it, or give --output another folder",
        ))
    }

    /// The pages of an earlier site go, since they may bear names that this one must not.
    fn delete_other_pages(&self, files: &[SiteFile]) -> Result<()> {
        let kept: HashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
        for page_folder in PAGE_FOLDERS {
            for path in folders::entries(&self.folder.join(page_folder))? {
                let name = format!("{page_folder}/{}", folders::name_of(&path));
                if !name.ends_with(".html") || kept.contains(name.as_str()) {
                    continue;
                }
                match self.author_of(&name)? {
                    Author::Runner => folders::remove_if_there(&path)?,
                    Author::Both => warn(&format!(
                        "{} is an earlier page that was edited or copied, so it stays, with any \
                         names in it",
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
        let content = String::from_utf8_lossy(&bytes);
        let author = if content.is_empty() {
            // A run that was killed, or that filled the disk, can leave an empty file.
            Author::Nobody
        } else if has_valid_checksum(name, &content) {
            Author::Runner
        } else if content.contains(CHECKSUM_LABEL) {
            Author::Both
        } else if !self.has_checksums && is_page_without_checksum(name, &content) {
            Author::Runner
        } else {
            Author::Instructor
        };
        Ok(author)
    }
}

fn has_valid_checksum(name: &str, content: &str) -> bool {
    let last_line_start = content
        .trim_end()
        .rfind('\n')
        .map_or(0, |line_end| line_end + 1);
    let (text, last_line) = content.split_at(last_line_start);
    last_line == checksum_line(name, text)
}

/// A task's page marks the link to itself, which tells it from a copy under another name.
fn is_page_without_checksum(name: &str, content: &str) -> bool {
    let link_to_itself = format!("href=\"../{name}\" aria-current=\"page\"");
    let is_moved = name.starts_with(TASKS_FOLDER) && !content.contains(&link_to_itself);
    !is_moved && PAGE_SIGNATURE.iter().all(|part| content.contains(part))
}

fn checksum_line(name: &str, text: &str) -> String {
    let checksum = hash::of(&[name.as_bytes(), text.as_bytes()]);
    if name.ends_with(".html") {
        format!("<!-- {CHECKSUM_LABEL} {checksum} -->\n")
    } else {
        format!("/* {CHECKSUM_LABEL} {checksum} */\n")
    }
}
