//! Finds where this runner was installed from, so that a course's workflows can install it too.

use std::{env, fs};

use crate::error::{IoContext, Result};

const PACKAGE: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The arguments with which `cargo install` would install this very runner on another machine, if
/// Cargo has a record of where it came from.
pub fn install_source() -> Option<String> {
    match read_install_record() {
        Ok(record) => source_in(&record),
        Err(error) => {
            tracing::debug!("Cargo has no record of where this runner came from: {error}");
            None
        }
    }
}

/// Cargo keeps its record beside the folder that it installs programs into.
fn read_install_record() -> Result<String> {
    let mut path = env::current_exe().or_cannot("find the runner's own file")?;
    path.pop();
    path.set_file_name(".crates.toml");
    fs::read_to_string(&path).or_cannot_read(&path)
}

/// The record has a key of the form `"<package> <version> (<kind>+<url>)"` for each package.
fn source_in(record: &str) -> Option<String> {
    let (_, rest) = record.split_once(&format!("\"{PACKAGE} {VERSION} ("))?;
    let (source, _) = rest.split_once(')')?;
    match source.split_once('+')? {
        ("registry", _) => Some(format!("{PACKAGE}@{VERSION}")),
        // A URL with a password in it must not end up in a workflow.
        ("git", url) if url.starts_with("https:") && !url.contains('@') => {
            let repository = url.split(['?', '#']).next()?;
            let (_, commit) = url.rsplit_once('#')?;
            Some(format!("--git {repository} --rev {commit}"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_source_that_others_can_reach_is_given() {
        let from_registry = format!("{PACKAGE}@{VERSION}");
        for (source, arguments) in [
            ("registry+https://example.org", Some(&*from_registry)),
            (
                "git+https://example.org/runner?branch=main#3fa9",
                Some("--git https://example.org/runner --rev 3fa9"),
            ),
            ("git+https://user:secret@example.org/runner#3fa9", None),
            ("git+file:///home/runner#3fa9", None),
            ("path+file:///home/runner", None),
        ] {
            let record = format!("[v1]\n\"{PACKAGE} {VERSION} ({source})\" = [\"runner\"]\n");
            assert_eq!(source_in(&record).as_deref(), arguments, "{source}");
        }
    }
}
