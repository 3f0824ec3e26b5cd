//! Reads what the shim and Oclgrind have written since a worker's last call.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};

use super::environment::{REPORTS_FOLDER, SourceFiles};
use super::journal::{self, JournalEntry, LaunchCounts};
use super::oclgrind_log::{self, OclgrindReport};
use crate::machine::folders;

/// The most that is read after one call, of all files together.
const MOST_BYTES: u64 = 16 << 20;
/// The most sources of programs that are kept.
const MOST_PROGRAMS: usize = 16;

/// What was reported during one call, and before it if it is a worker's first.
#[derive(Default)]
pub struct OpenClReports {
    /// From the shim, in order.
    pub journal: Vec<JournalEntry>,
    /// From Oclgrind, in order.
    pub oclgrind: Vec<OclgrindReport>,
    /// The sources of the programs that Oclgrind has built in this worker so far.
    pub programs: Vec<String>,
    /// The launches that the call made.
    pub launches: LaunchCounts,
    /// Whether this worker has launched a kernel so far.
    pub has_launched: bool,
    /// Whether Oclgrind has lost track of which bytes are initialised in this worker.
    pub has_untracked_write: bool,
    /// The submission's files, which hold the text of its kernels.
    pub files: Arc<SourceFiles>,
}

/// Follows the reports of one worker.
pub struct OpenClReportReader {
    folder: PathBuf,
    /// How much of each file has been read.
    bytes_read: BTreeMap<PathBuf, u64>,
    programs: Vec<String>,
    launches: LaunchCounts,
    has_untracked_write: bool,
    files: Arc<SourceFiles>,
}

impl OpenClReportReader {
    /// A reader for the worker with this scratch folder, whose submission has these files.
    pub(in crate::worker) fn new(scratch: &Path, files: Arc<SourceFiles>) -> Self {
        Self {
            folder: scratch.join(REPORTS_FOLDER),
            bytes_read: BTreeMap::new(),
            programs: Vec::new(),
            launches: LaunchCounts::default(),
            has_untracked_write: false,
            files,
        }
    }

    /// What has been reported since this was last asked.
    pub(in crate::worker) fn take(&mut self) -> OpenClReports {
        let mut room = MOST_BYTES;
        let journal = journal::parse(&self.new_text(self.folder.join("journal"), &mut room));
        for entry in &journal {
            self.remember(entry);
        }

        let earlier_launches = self.launches;
        let counts = read_or_nothing(&self.folder.join("launches"), 0, LaunchCounts::BYTES);
        self.launches = LaunchCounts::parse(&counts);

        let mut oclgrind = Vec::new();
        for log in folders::matching(&self.folder, "oclgrind-*") {
            oclgrind.extend(oclgrind_log::parse(&self.new_text(log, &mut room)));
        }
        OpenClReports {
            journal,
            oclgrind,
            programs: self.programs.clone(),
            launches: self.launches.since(earlier_launches),
            has_launched: self.launches.all > 0,
            has_untracked_write: self.has_untracked_write,
            files: self.files.clone(),
        }
    }

    fn remember(&mut self, entry: &JournalEntry) {
        match entry {
            JournalEntry::UntrackedWrite {} => self.has_untracked_write = true,
            JournalEntry::Built { source } if !self.programs.contains(source) => {
                self.programs.insert(0, source.clone());
                self.programs.truncate(MOST_PROGRAMS);
            }
            _ => {}
        }
    }

    /// What has been added to the file at `path`, up to `room` bytes, which it takes from `room`.
    fn new_text(&mut self, path: PathBuf, room: &mut u64) -> String {
        let start = self.bytes_read.get(&path).copied().unwrap_or(0);
        let bytes = read_or_nothing(&path, start, *room);
        *room -= bytes.len() as u64;
        self.bytes_read.insert(path, start + bytes.len() as u64);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Up to `most_bytes` of the file at `path`, from `start` on. The shim makes a file only when it
/// has something to tell.
fn read_or_nothing(path: &Path, start: u64, most_bytes: u64) -> Vec<u8> {
    read_from(path, start, most_bytes).unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            tracing::debug!("cannot read a worker's OpenCL reports: {error}");
        }
        Vec::new()
    })
}

/// The submission could put a link or a pipe in the place of the file or of its folder, so neither
/// is followed or waited for.
fn read_from(path: &Path, start: u64, most_bytes: u64) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let folder = path.parent().unwrap_or(path);
    let folder = rustix::fs::open(folder, flags | OFlags::DIRECTORY, Mode::empty())?;
    let name = path.file_name().unwrap_or_default();
    let mut file = File::from(rustix::fs::openat(folder, name, flags, Mode::empty())?);
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("one is not a regular file"));
    }

    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    const ENTRY: &str = "{\"KernelLoaded\":{}}\n";

    #[test]
    fn each_entry_and_each_launch_is_taken_once() {
        let scratch = tempfile::tempdir().unwrap();
        let mut reader = OpenClReportReader::new(scratch.path(), Arc::default());
        assert!(!reader.take().has_launched);

        fs::create_dir(&reader.folder).unwrap();
        fs::write(reader.folder.join("journal"), format!("{{\n{ENTRY}")).unwrap();
        let counts = [3u64, 1].map(u64::to_ne_bytes).concat();
        fs::write(reader.folder.join("launches"), counts).unwrap();
        let first = reader.take();
        assert_eq!(first.journal.len(), 1);
        assert_eq!(first.launches.all, 3);
        assert_eq!(first.launches.with_local_memory, 1);

        let later = reader.take();
        assert!(later.journal.is_empty() && later.has_launched);
        assert_eq!(later.launches, LaunchCounts::default());
    }

    #[test]
    fn a_link_is_not_followed() {
        let elsewhere = tempfile::tempdir().unwrap();
        fs::write(elsewhere.path().join("journal"), ENTRY).unwrap();
        let scratch = tempfile::tempdir().unwrap();
        let mut reader = OpenClReportReader::new(scratch.path(), Arc::default());

        symlink(elsewhere.path(), &reader.folder).unwrap();
        assert!(reader.take().journal.is_empty());

        fs::remove_file(&reader.folder).unwrap();
        fs::create_dir(&reader.folder).unwrap();
        symlink(
            elsewhere.path().join("journal"),
            reader.folder.join("journal"),
        )
        .unwrap();
        assert!(reader.take().journal.is_empty());
    }
}
