//! Recognises the files of a site that its manifest does not list.
//!
//! Those are copies of pages, and the files of earlier releases. Such a release ended each file
//! with its checksum, or else left the manifest's file empty.

use std::fs;
use std::path::Path;

use super::kind::{Author, FolderKind};
use crate::error::{IoContext, Result};
use crate::hash;
use crate::report::exporters::site::TASKS_FOLDER;

/// The folder of the web site.
pub const SITE: FolderKind = FolderKind {
    manifest: ".runner-site",
    noun: "site",
    argument: "--output",
    recognise: Some(author_of),
};

const EXTENSIONS: [&str; 3] = [".html", ".css", ".js"];
/// Every page of a site has these in its head.
const PAGE_SIGNATURE: [&str; 2] = [
    "<link rel=\"icon\" href=\"data:,\">\n",
    "tables.js\"></script>\n</head>\n",
];
const CHECKSUM_LABEL: &str = "written by runner, checksum";
/// The checksums of the style sheet and the script of a site whose files bear none.
const UNSIGNED_ASSETS: [&str; 2] = [
    "62cc1fdc32cb5883dc06ec14d79c1a5b",
    "5e2aea614e4a7ee0d21080fd84073725",
];

fn author_of(folder: &Path, name: &str) -> Result<Author> {
    if !EXTENSIONS.iter().any(|extension| name.ends_with(extension)) {
        return Ok(Author::Instructor);
    }
    let path = folder.join(name);
    let bytes = fs::read(&path).or_cannot_read(&path)?;
    let content = String::from_utf8_lossy(&bytes);
    if has_valid_checksum(name, &content) || UNSIGNED_ASSETS.contains(&&*checksum(name, &content)) {
        return Ok(Author::Runner);
    }
    if content.contains(CHECKSUM_LABEL) {
        return Ok(Author::Both);
    }
    if !PAGE_SIGNATURE.iter().all(|part| content.contains(part)) {
        return Ok(Author::Instructor);
    }

    let manifest = folder.join(SITE.manifest);
    let is_unsigned_site =
        manifest.exists() && manifest.metadata().or_cannot_read(&manifest)?.len() == 0;
    if is_unsigned_site && !is_moved_task_page(name, &content) {
        return Ok(Author::Runner);
    }
    Ok(Author::Both)
}

fn has_valid_checksum(name: &str, content: &str) -> bool {
    let last_line_start = content
        .trim_end()
        .rfind('\n')
        .map_or(0, |line_end| line_end + 1);
    let (text, last_line) = content.split_at(last_line_start);
    let label = format!("{CHECKSUM_LABEL} {}", checksum(name, text));
    last_line == format!("<!-- {label} -->\n") || last_line == format!("/* {label} */\n")
}

/// A task's page marks the link to itself, which tells it from a copy under another name.
fn is_moved_task_page(name: &str, content: &str) -> bool {
    let link_to_itself = format!("href=\"../{name}\" aria-current=\"page\"");
    name.starts_with(TASKS_FOLDER) && !content.contains(&link_to_itself)
}

fn checksum(name: &str, text: &str) -> String {
    hash::of(&[name.as_bytes(), text.as_bytes()])
}
