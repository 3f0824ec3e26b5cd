//! Finds where this runner was installed from, so that a course's workflows can install it too.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::install_source::{InstallSource, PACKAGE, VERSION, name_in_files};
use crate::error::{IoContext, Result};
use crate::machine::folders;

/// The file `direct_url.json`, in which pip and uv note a source that is not an index.
#[derive(Deserialize)]
struct DirectUrl {
    url: String,
    vcs_info: Option<VcsInfo>,
}

#[derive(Deserialize)]
struct VcsInfo {
    commit_id: String,
}

/// Where this very runner came from, if its installer has a record of that and others can use it.
pub fn own_source() -> Option<InstallSource> {
    match recorded_source() {
        Ok(Some(InstallSource::WheelFile(path))) if !path.is_file() => {
            tracing::debug!("this runner came from {}, which is gone", path.display());
            None
        }
        Ok(source) => source,
        Err(error) => {
            tracing::debug!("there is no record of where this runner came from: {error}");
            None
        }
    }
}

/// Every installer puts the runner into `PREFIX/bin`, and keeps its record elsewhere under PREFIX.
fn recorded_source() -> Result<Option<InstallSource>> {
    let runner = env::current_exe().or_cannot("find the runner's own file")?;
    let prefix = runner.ancestors().nth(2).unwrap_or(&runner);

    let name = name_in_files();
    let pattern = format!("lib*/python3*/*-packages/{name}-{VERSION}.dist-info");
    if let Some(record) = folders::matching(prefix, &pattern).next() {
        return source_of_wheel(&record);
    }
    let path = prefix.join(".crates.toml");
    let record = fs::read_to_string(&path).or_cannot_read(&path)?;
    Ok(source_in_cargos_record(&record))
}

fn source_of_wheel(dist_info: &Path) -> Result<Option<InstallSource>> {
    let path = dist_info.join("direct_url.json");
    let json = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(InstallSource::Index)),
        read => read.or_cannot_read(&path)?,
    };
    let direct_url = serde_json::from_slice(&json).or_cannot_read(&path)?;
    Ok(source_at(direct_url))
}

fn source_at(DirectUrl { url, vcs_info }: DirectUrl) -> Option<InstallSource> {
    if let Some(vcs_info) = vcs_info {
        return commit_of(&url, &vcs_info.commit_id);
    }
    if !url.ends_with(".whl") {
        return None;
    }
    if let Some(encoded) = url.strip_prefix("file://") {
        let bytes = Vec::from_iter(percent_decode_str(encoded));
        let path = PathBuf::from(OsStr::from_bytes(&bytes));
        return Some(InstallSource::WheelFile(path));
    }
    is_public(&url).then_some(InstallSource::WheelUrl(url))
}

/// The record has a key of the form `"<package> <version> (<kind>+<url>)"` for each package.
fn source_in_cargos_record(record: &str) -> Option<InstallSource> {
    let (_, rest) = record.split_once(&format!("\"{PACKAGE} {VERSION} (git+"))?;
    let (url, _) = rest.split_once(')')?;
    let repository = url.split(['?', '#']).next()?;
    let (_, commit) = url.rsplit_once('#')?;
    commit_of(repository, commit)
}

fn commit_of(url: &str, commit: &str) -> Option<InstallSource> {
    is_public(url).then(|| InstallSource::Commit {
        url: url.into(),
        commit: commit.into(),
    })
}

/// A URL with a password or a token in it must not end up in a workflow.
fn is_public(url: &str) -> bool {
    url.starts_with("https:") && !url.contains(['@', '?'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commit() -> Option<InstallSource> {
        Some(InstallSource::Commit {
            url: "https://example.org/runner".into(),
            commit: "3fa9".into(),
        })
    }

    #[test]
    fn of_cargos_sources_only_a_public_repository_is_given() {
        for (source, expected) in [
            ("git+https://example.org/runner?branch=main#3fa9", commit()),
            ("git+https://user:secret@example.org/runner#3fa9", None),
            ("git+file:///home/runner#3fa9", None),
            ("path+file:///home/runner", None),
            ("registry+https://example.org", None),
        ] {
            let record = format!("[v1]\n\"{PACKAGE} {VERSION} ({source})\" = [\"runner\"]\n");
            assert_eq!(source_in_cargos_record(&record), expected, "{source}");
        }
    }

    #[test]
    fn of_pips_sources_a_wheel_or_a_public_repository_is_given() {
        let on_web = InstallSource::WheelUrl("https://example.org/a.whl".into());
        let on_disk = InstallSource::WheelFile("/my files/a.whl".into());
        for (json, expected) in [
            (r#"{"url": "https://example.org/a.whl"}"#, Some(on_web)),
            (r#"{"url": "file:///my%20files/a.whl"}"#, Some(on_disk)),
            (r#"{"url": "https://example.org/?key=1&f=a.whl"}"#, None),
            (r#"{"url": "file:///home/runner", "dir_info": {}}"#, None),
            (
                r#"{"url": "https://example.org/runner", "vcs_info": {"commit_id": "3fa9"}}"#,
                commit(),
            ),
        ] {
            let direct_url = serde_json::from_str(json).unwrap();
            assert_eq!(source_at(direct_url), expected, "{json}");
        }
    }
}
