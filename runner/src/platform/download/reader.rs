//! Opens a download, and finds out which platform made it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use jiff::Timestamp;
use zip::ZipArchive;

use super::canvas::{self, CanvasName};
use super::contents::{Contents, Submission};
use super::gradescope;
use super::moodle::{self, MoodleName};
use crate::error::{Error, IoContext, Result};
use crate::machine::folders::shown;
use crate::platform::archive::{self, Entry};
use crate::platform::remark::{MAX_BYTES, Refusal};
use crate::platform::unpack::{Incoming, Unpacked, Unpacker};
use crate::spec::Task;

/// How many entries a download may have.
const MAX_ENTRIES: usize = 500_000;
/// How much all the uploads of a download may hold, with their zips unpacked.
const MAX_TOTAL_BYTES: u64 = 4 << 30;
/// How large Gradescope's metadata may be. It has the output of every attempt.
const MAX_METADATA_BYTES: u64 = 256 << 20;

/// A zip that a learning platform made.
pub struct Download {
    /// The file's name as messages show it.
    name: String,
    zip: ZipArchive<BufReader<File>>,
    /// When the file was last changed.
    saved: Timestamp,
    bytes_unpacked: u64,
}

impl Download {
    /// Opens the zip at `path`, and sorts its entries by student. It reads no upload yet.
    pub fn open(path: &Path) -> Result<(Self, Contents)> {
        let name = shown(path);
        let opened = File::open(path).and_then(|file| {
            let changed = file.metadata()?.modified()?;
            let saved = Timestamp::try_from(changed).map_err(io::Error::other)?;
            Ok((ZipArchive::new(BufReader::new(file))?, saved))
        });
        let (zip, saved) = opened.map_err(|error| unreadable(&name, &error))?;
        let mut download = Self {
            name,
            zip,
            saved,
            bytes_unpacked: 0,
        };

        let mut entries = download.entries()?;
        if let [only] = &entries[..]
            && archive::is_zip(&only.path)
            && !is_moodle_s(only)
            && !is_canvas_s(only)
        {
            download.enter(only)?;
            entries = download.entries()?;
        }
        let contents = download.sort(&entries)?;
        download.require_declared_size(&contents)?;
        Ok((download, contents))
    }

    /// Reads the files of `submission`. The inner error concerns that submission alone.
    pub fn unpack(
        &mut self,
        submission: &Submission,
        task: &Task,
    ) -> Result<Result<Unpacked, Refusal>> {
        let mut unpacker = Unpacker::default();
        let added = submission.files.iter().try_for_each(|file| {
            let incoming = Incoming {
                path: &file.path,
                declared_bytes: file.entry.declared_bytes,
                is_link: file.entry.is_link,
                attachment: file.attachment,
                is_loose: !file.path.contains('/'),
            };
            let mut read = |most| archive::read(&mut self.zip, &file.entry, most);
            unpacker.add(incoming, &mut read)
        });
        self.bytes_unpacked += unpacker.bytes_read();
        if self.bytes_unpacked > MAX_TOTAL_BYTES {
            return Err(self.too_large());
        }
        Ok(added.map(|()| unpacker.finish(task)))
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        if self.zip.len() > MAX_ENTRIES {
            let limit = format!("{MAX_ENTRIES} entries");
            return Err(self.over_limit(&limit));
        }
        let listed = archive::entries(&self.zip);
        let mut entries = listed.map_err(|error| unreadable(&self.name, &error.into()))?;
        entries.retain(|entry| !archive::is_litter(&entry.path));
        Ok(entries)
    }

    /// Goes on in the zip `inner`, which is the download itself, zipped once more.
    fn enter(&mut self, inner: &Entry) -> Result<()> {
        if inner.declared_bytes > MAX_TOTAL_BYTES {
            return Err(self.too_large());
        }
        let mut copy = tempfile::tempfile().or_cannot_write(&std::env::temp_dir())?;
        let zipped = self.zip.by_index(inner.index).map_err(io::Error::from);
        let entered = zipped.and_then(|zipped| {
            io::copy(&mut zipped.take(inner.declared_bytes), &mut copy)?;
            copy.rewind()?;
            Ok(ZipArchive::new(BufReader::new(copy))?)
        });
        self.zip = entered.map_err(|error| unreadable(&self.name, &error))?;
        Ok(())
    }

    fn sort(&mut self, entries: &[Entry]) -> Result<Contents> {
        if let Some(metadata) = gradescope::metadata(entries)
            && !is_moodle_s(metadata)
            && !is_canvas_s(metadata)
        {
            let text = self.metadata_text(metadata)?;
            return gradescope::read(entries, metadata, &text).map_err(|reason| {
                let message = format!("cannot read {} in {}: {reason}", metadata.path, self.name);
                Error::caller(message, "export the submissions again")
            });
        }

        let mut parts = entries.iter().flat_map(|entry| entry.path.split('/'));
        let moodle_count = entries.iter().filter(|entry| is_moodle_s(entry)).count();
        let canvas_count = entries.iter().filter(|entry| is_canvas_s(entry)).count();
        if moodle_count > 0 && moodle_count >= canvas_count {
            Ok(moodle::read(entries, self.saved))
        } else if canvas_count > 0 {
            Ok(canvas::read(entries))
        } else if parts.any(gradescope::is_submission_folder) {
            let metadata = gradescope::METADATA;
            let message = format!("{} lacks Gradescope's {metadata}", self.name);
            Err(Error::caller(message, "use \"Export Submissions\" there"))
        } else {
            Err(self.unrecognised(entries))
        }
    }

    fn metadata_text(&mut self, metadata: &Entry) -> Result<String> {
        let bytes = archive::read(&mut self.zip, metadata, MAX_METADATA_BYTES + 1)
            .map_err(|error| unreadable(&self.name, &error))?;
        if bytes.len() as u64 > MAX_METADATA_BYTES {
            let limit = format!("{} MiB of metadata", MAX_METADATA_BYTES >> 20);
            return Err(self.over_limit(&limit));
        }
        let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(&bytes);
        Ok(text.into_owned())
    }

    /// An upload that is too large by itself is never read, so it does not count.
    fn require_declared_size(&self, contents: &Contents) -> Result<()> {
        let size_of = |submission: &Submission| {
            let sizes = submission
                .files
                .iter()
                .map(|file| file.entry.declared_bytes);
            sizes.fold(0, u64::saturating_add)
        };
        let sizes = contents.submissions.iter().map(size_of);
        if sizes.filter(|&bytes| bytes <= MAX_BYTES).sum::<u64>() > MAX_TOTAL_BYTES {
            return Err(self.too_large());
        }
        Ok(())
    }

    fn too_large(&self) -> Error {
        self.over_limit(&format!("{} GiB unpacked", MAX_TOTAL_BYTES >> 30))
    }

    fn over_limit(&self, limit: &str) -> Error {
        Error::caller(
            format!("{} is over the limit of {limit}", self.name),
            "download the class in several parts, and collect each",
        )
    }

    fn unrecognised(&self, entries: &[Entry]) -> Error {
        let Some(first) = entries.first() else {
            let message = format!("{} holds no files", self.name);
            return Error::caller(message, "download it again once somebody has handed in");
        };
        Error::caller(
            format!(
                "{} is no download from Canvas, Moodle or Gradescope: it has `{}`",
                self.name, first.path
            ),
            "give the zip of all submissions, as the platform made it",
        )
    }
}

/// A student can put one platform's words into a file's name, but only after the other's.
fn is_moodle_s(entry: &Entry) -> bool {
    let Some(moodle) = MoodleName::parse(&entry.path) else {
        return false;
    };
    let canvas = CanvasName::parse(&entry.path);
    canvas.is_none_or(|canvas| canvas.file.len() < moodle.bytes_after_marker)
}

fn is_canvas_s(entry: &Entry) -> bool {
    let has_form = CanvasName::parse(&entry.path).is_some()
        || canvas::reason_to_leave_out(&entry.path).is_some();
    let mut parts = entry.path.split('/');
    has_form && !is_moodle_s(entry) && !parts.any(gradescope::is_submission_folder)
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    Error::caller(
        format!("cannot read {name} as a zip: {error}"),
        "give the zip as the platform made it; if it is cut short, download it again",
    )
}
