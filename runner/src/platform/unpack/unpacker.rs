//! Reads one student's files within the limits, opens their zips, and drops what is unsafe.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use zip::ZipArchive;

use super::arrange::{FoundFile, Unpacked, arrange};
use crate::error::{IoContext, Result};
use crate::platform::archive;
use crate::platform::remark::{MAX_BYTES, MAX_FILES, MAX_NESTING, Refusal, Remark, RemarkKind};
use crate::spec::Task;

const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 1024;

/// A file that has not been read yet.
#[derive(Clone, Copy, Default)]
pub struct Incoming<'a> {
    /// Its path in the upload, with `/` between the parts.
    pub path: &'a str,
    /// The size that it is said to have.
    pub declared_bytes: u64,
    /// Whether it is a link.
    pub is_link: bool,
    /// Canvas's id for it, which is higher for a later upload.
    pub attachment: Option<u64>,
    /// Whether it was uploaded by itself, so that the platform or a browser may have renamed it.
    pub is_loose: bool,
}

/// Gathers the files of one upload.
#[derive(Default)]
pub struct Unpacker {
    files: Vec<FoundFile>,
    remarks: Vec<Remark>,
    /// The names of git's that have been met.
    git_names: HashSet<String>,
    file_count: usize,
    bytes_read: u64,
    /// The paths of the zips that are being opened, from the outermost.
    open_zips: Vec<PathBuf>,
}

impl Unpacker {
    /// Takes `file`, unless it is unsafe. `read` gives at most so many of its bytes.
    pub fn add(
        &mut self,
        file: Incoming,
        read: &mut dyn FnMut(u64) -> io::Result<Vec<u8>>,
    ) -> Result<(), Refusal> {
        let Some(path) = self.admit(file)? else {
            return Ok(());
        };
        let room = MAX_BYTES.saturating_sub(self.bytes_read);
        if file.declared_bytes > room {
            return Err(Refusal::TooLarge);
        }
        let bytes = read(room + 1).map_err(|error| Refusal::Unreadable {
            path: file.path.into(),
            reason: error.to_string(),
        })?;
        self.bytes_read += bytes.len() as u64;
        if self.bytes_read > MAX_BYTES {
            return Err(Refusal::TooLarge);
        }

        if archive::is_zip(file.path) && self.try_zip(&path, &bytes, file.attachment)? {
            return Ok(());
        }
        self.files.push(FoundFile {
            path,
            bytes,
            attachment: file.attachment,
            is_loose: file.is_loose,
        });
        Ok(())
    }

    /// How many bytes have been unpacked so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// The student's folder for `task`.
    pub fn finish(self, task: &Task) -> Unpacked {
        let mut unpacked = arrange(self.files, task);
        unpacked.remarks.splice(0..0, self.remarks);
        unpacked
    }

    /// The path under which `file` is taken, if it is.
    fn admit(&mut self, file: Incoming) -> Result<Option<PathBuf>, Refusal> {
        if archive::is_litter(file.path) {
            return Ok(None);
        }
        // A repository has thousands of files, which count as one.
        if let Some(name) = file.path.split('/').find(|part| is_git_name(part)) {
            if !self.git_names.insert(name.into()) {
                return Ok(None);
            }
            return self.leave_out(Remark::new(name, RemarkKind::GitFile));
        }

        let folder = self.open_zips.last().cloned().unwrap_or_default();
        let Some(path) = path_inside(&folder, file.path) else {
            return self.leave_out(Remark::new(file.path, RemarkKind::UnsafePath));
        };
        if file.is_link {
            return self.leave_out(Remark::new(path, RemarkKind::Link));
        }
        self.count_file()?;
        Ok(Some(path))
    }

    fn leave_out(&mut self, remark: Remark) -> Result<Option<PathBuf>, Refusal> {
        self.remarks.push(remark);
        self.count_file()?;
        Ok(None)
    }

    fn count_file(&mut self) -> Result<(), Refusal> {
        self.file_count += 1;
        if self.file_count > MAX_FILES {
            return Err(Refusal::TooManyFiles);
        }
        Ok(())
    }

    /// Takes the files of a zip as those of a folder at `path`. Returns false if it is broken.
    fn try_zip(
        &mut self,
        path: &Path,
        bytes: &[u8],
        attachment: Option<u64>,
    ) -> Result<bool, Refusal> {
        if self.open_zips.len() == MAX_NESTING {
            return Err(Refusal::TooDeep);
        }
        let files_before = self.files.len();
        self.open_zips.push(path.into());
        let opened = self.add_zip(bytes, attachment);
        self.open_zips.pop();

        let Err(Refusal::Unreadable { reason, .. }) = opened else {
            return opened.map(|()| true);
        };
        self.files.truncate(files_before);
        let remark = Remark::new(path, RemarkKind::BrokenZip(reason));
        self.remarks.push(remark);
        Ok(false)
    }

    fn add_zip(&mut self, bytes: &[u8], attachment: Option<u64>) -> Result<(), Refusal> {
        let unreadable = |error: zip::result::ZipError| Refusal::Unreadable {
            path: String::new(),
            reason: error.to_string(),
        };
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
        for entry in archive::entries(&zip).map_err(unreadable)? {
            let file = Incoming {
                path: &entry.path,
                declared_bytes: entry.declared_bytes,
                is_link: entry.is_link,
                attachment,
                is_loose: false,
            };
            self.add(file, &mut |most| archive::read(&mut zip, &entry, most))?;
        }
        Ok(())
    }

    /// Takes all that lies under `top`, and follows no link.
    fn add_folder(&mut self, top: &Path) -> Result<Result<(), Refusal>> {
        for entry in WalkDir::new(top).sort_by_file_name() {
            let entry = entry.or_cannot_read(top)?;
            // The first entry is `top`, which may be a link to the folder.
            if entry.depth() == 0 || entry.file_type().is_dir() {
                continue;
            }
            let path = entry.path();
            let relative = path.strip_prefix(top).unwrap_or(path);
            let file = Incoming {
                path: &relative.to_string_lossy().replace('\\', "/"),
                declared_bytes: entry.metadata().or_cannot_read(path)?.len(),
                is_link: !entry.file_type().is_file(),
                attachment: None,
                is_loose: entry.depth() == 1,
            };
            if let Err(refusal) = self.add(file, &mut |most| read_start(path, most)) {
                return Ok(Err(refusal));
            }
        }
        Ok(Ok(()))
    }
}

/// Unpacks an upload for `task` that lies in `folder`, as `collect` does one in a download.
pub fn unpack_folder(folder: &Path, task: &Task) -> Result<Result<Unpacked, Refusal>> {
    let mut unpacker = Unpacker::default();
    let added = unpacker.add_folder(folder)?;
    Ok(added.map(|()| unpacker.finish(task)))
}

fn read_start(path: &Path, most_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether git gives this name a meaning, on any file system. Windows also calls `.git` `git~1`.
fn is_git_name(name: &str) -> bool {
    let visible: String = name.chars().filter(char::is_ascii).collect();
    let folded = visible.to_ascii_lowercase();
    folded.starts_with(".git") || folded.starts_with("git~1")
}

/// `name` as a path under `folder`, unless it could lead anywhere else, or is too long.
fn path_inside(folder: &Path, name: &str) -> Option<PathBuf> {
    let has_drive = name.as_bytes().get(1) == Some(&b':');
    if name.starts_with('/') || has_drive || name.contains(char::is_control) {
        return None;
    }
    let mut path = folder.to_owned();
    for part in name.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." || part.len() > MAX_NAME_BYTES {
            return None;
        }
        path.push(part);
    }
    if path == folder || path.as_os_str().len() > MAX_PATH_BYTES {
        return None;
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_that_stays_inside_is_taken() {
        let inside = |name| path_inside(Path::new("work.zip"), name);
        assert_eq!(inside("./a//b.h"), Some("work.zip/a/b.h".into()));
        let long_name = "x".repeat(256);
        let long_path = "x/".repeat(600);
        for name in [
            "../a",
            "a/../../b",
            "/etc/a",
            "C:/a",
            "c:a",
            "",
            ".",
            "a\0b",
            &long_name,
            &long_path,
        ] {
            assert_eq!(inside(name), None, "{name}");
        }
    }

    #[test]
    fn every_spelling_of_git_s_own_names_is_known() {
        for name in [".git", ".GIT", ".g\u{200c}it", "GIT~1", ".gitattributes"] {
            assert!(is_git_name(name), "{name}");
        }
        assert!(!is_git_name("digit.h"));
    }

    #[test]
    fn a_file_that_is_larger_than_it_says_is_refused() {
        let file = Incoming {
            path: "a.cpp",
            declared_bytes: 10,
            ..Incoming::default()
        };
        let added = Unpacker::default().add(file, &mut |most| Ok(vec![0; most as usize]));
        assert_eq!(added, Err(Refusal::TooLarge));
    }
}
