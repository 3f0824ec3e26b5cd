//! The files that a student sends: a `tar`, with or without gzip, or a single source.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use flate2::read::MultiGzDecoder;
use tar::{Archive, Builder, EntryType, Header};

use crate::error::{Error, IoContext, Result};
use crate::machine::folders;

const MAX_FILES: usize = 2000;
const MAX_PATH_BYTES: usize = 255;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const TAR_MAGIC: &[u8] = b"ustar";
const TAR_MAGIC_OFFSET: usize = 257;
const TAR_BLOCK: usize = 512;
const UTF16_MARKS: [[u8; 2]; 2] = [[0xff, 0xfe], [0xfe, 0xff]];

const HOW_TO_SEND: &str = "send a source with `< FILE`, or a folder with `tar -cf - . |`; \
                           PowerShell damages an archive, so use `cmd` for that";

/// Ordinary files, each by a path that stays inside the folder that they are written to.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Upload {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Upload {
    /// Reads `input` to its end, unless that is over `most_bytes`. A single source gets `name`.
    pub fn read(input: impl Read, most_bytes: u64, name: &Path) -> Result<Self> {
        let mut bytes = read_within(input, most_bytes)?;
        if bytes.starts_with(&GZIP_MAGIC) {
            bytes = read_within(MultiGzDecoder::new(&bytes[..]), most_bytes)?;
        }
        let has_magic = bytes
            .get(TAR_MAGIC_OFFSET..)
            .is_some_and(|it| it.starts_with(TAR_MAGIC));
        // An archive of no files has no header. A source has no null, whatever words it holds.
        if (has_magic && bytes.contains(&0)) || bytes == [0; 2 * TAR_BLOCK] {
            return Self::from_tar(&bytes);
        }
        if bytes.is_empty() {
            return Err(Error::caller("nothing was sent", HOW_TO_SEND));
        }
        let is_utf16 = UTF16_MARKS.iter().any(|mark| bytes.starts_with(mark));
        if bytes.contains(&0) && !is_utf16 {
            let message = "what was sent is neither a source nor a tar archive";
            return Err(Error::caller(message, HOW_TO_SEND));
        }
        let mut upload = Self::default();
        upload.add(name, bytes)?;
        Ok(upload)
    }

    /// The files in a `tar` archive.
    pub fn from_tar(bytes: &[u8]) -> Result<Self> {
        // The reader takes an archive that stops between two files for a whole one.
        if !bytes.len().is_multiple_of(TAR_BLOCK) || !bytes.ends_with(&[0; 2 * TAR_BLOCK]) {
            return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
        }
        let mut upload = Self::default();
        for entry in Archive::new(bytes).entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let path = entry.path().map_err(damaged)?.into_owned();
            match entry.header().entry_type() {
                EntryType::Directory | EntryType::XGlobalHeader => {}
                EntryType::Regular => {
                    let mut contents = Vec::new();
                    entry.read_to_end(&mut contents).map_err(damaged)?;
                    upload.add(&path, contents)?;
                }
                _ => {
                    return Err(Error::caller(
                        format!(
                            "`{}` in the archive is not an ordinary file",
                            path.display()
                        ),
                        "leave it out; for a link, `tar -chf` sends the file that it leads to",
                    ));
                }
            }
        }
        Ok(upload)
    }

    /// Adds one file, unless it is what the `tar` of macOS adds to each.
    pub fn add(&mut self, path: &Path, contents: Vec<u8>) -> Result<()> {
        let path = require_inside_upload(path)?;
        if folders::name_of(&path).starts_with("._") {
            return Ok(());
        }
        let is_nested = |other: &PathBuf| other.starts_with(&path) != path.starts_with(other);
        if path.as_os_str().is_empty() || self.files.keys().any(is_nested) {
            let message = format!("`{}` is both a file and a folder", path.display());
            return Err(Error::caller(message, HOW_TO_SEND));
        }
        if self.files.len() == MAX_FILES {
            let message = format!("the archive has over {MAX_FILES} files");
            return Err(Error::caller(message, "send only your sources"));
        }
        self.files.insert(path, contents);
        Ok(())
    }

    /// Takes away any folders that hold all of the files, as in an archive made of a whole folder.
    pub fn strip_outer_folders(&mut self) {
        while let Some(outer) = self.outer_folder() {
            let inner = |(path, contents): (PathBuf, Vec<u8>)| {
                tracing::debug!("`{}` is taken out of `{}`", path.display(), outer.display());
                (path.iter().skip(1).collect(), contents)
            };
            self.files = std::mem::take(&mut self.files)
                .into_iter()
                .map(inner)
                .collect();
        }
    }

    fn outer_folder(&self) -> Option<PathBuf> {
        let outer = Path::new(self.files.keys().next()?.iter().next()?);
        let is_inside = |path: &PathBuf| path.starts_with(outer) && path != outer;
        self.files.keys().all(is_inside).then(|| outer.into())
    }

    /// The files as a `tar` archive.
    pub fn to_tar(&self) -> Result<Vec<u8>> {
        let mut archive = Builder::new(Vec::new());
        for (path, contents) in &self.files {
            let mut header = Header::new_gnu();
            header.set_size(contents.len() as u64);
            header.set_mode(0o644);
            let added = archive.append_data(&mut header, path, &contents[..]);
            added.or_cannot(format_args!("pack {}", path.display()))?;
        }
        archive.into_inner().or_cannot("pack the sources")
    }

    /// Writes the files into the empty `folder`.
    pub fn write_into(&self, folder: &Path) -> Result<()> {
        for (path, contents) in &self.files {
            folders::create_new(&folder.join(path), contents)?;
        }
        Ok(())
    }
}

/// `path` without any `.`. It fails if the path could name anything outside an upload.
pub fn require_inside_upload(path: &Path) -> Result<PathBuf> {
    let inside: PathBuf = path
        .components()
        .filter(|it| *it != Component::CurDir)
        .collect();
    let bytes = inside.as_os_str().as_encoded_bytes();
    let is_name = |part: Component| matches!(part, Component::Normal(_));
    if !inside.components().all(is_name) {
        return Err(Error::caller(
            format!("`{}` leads out of what was sent", path.display()),
            "run `tar` in your solution's folder, and use no `..` and no path from the root",
        ));
    }
    if bytes.len() > MAX_PATH_BYTES || bytes.contains(&0) {
        let message = format!("a path has over {MAX_PATH_BYTES} bytes, or a null among them");
        return Err(Error::caller(message, "send only your sources"));
    }
    Ok(inside)
}

fn read_within(input: impl Read, most_bytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input
        .take(most_bytes + 1)
        .read_to_end(&mut bytes)
        .map_err(damaged)?;
    if bytes.len() as u64 > most_bytes {
        return Err(Error::caller(
            format!("this server takes at most {} KiB", most_bytes >> 10),
            "send only your sources, and no programs, data or `.git`",
        ));
    }
    Ok(bytes)
}

fn damaged(error: io::Error) -> Error {
    Error::caller(format!("the archive is damaged: {error}"), HOW_TO_SEND)
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::GzEncoder;

    use super::*;

    const LIMIT: u64 = 1 << 16;

    /// An archive as a careless or a hostile program would write it.
    fn tar(entries: &[(&str, EntryType)]) -> Vec<u8> {
        let mut archive = Builder::new(Vec::new());
        for &(path, kind) in entries {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_entry_type(kind);
            header.set_size(4);
            header.set_cksum();
            archive.append(&header, &b"text"[..]).unwrap();
        }
        archive.into_inner().unwrap()
    }

    fn files(paths: &[&str]) -> Vec<u8> {
        tar(&Vec::from_iter(
            paths.iter().map(|&it| (it, EntryType::Regular)),
        ))
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        read_within(GzEncoder::new(bytes, Compression::fast()), LIMIT).unwrap()
    }

    fn paths_in(bytes: &[u8]) -> Result<Vec<String>> {
        let mut upload = Upload::read(bytes, LIMIT, Path::new("only.cu"))?;
        upload.strip_outer_folders();
        assert_eq!(Upload::from_tar(&upload.to_tar()?)?, upload);
        Ok(upload
            .files
            .keys()
            .map(|it| it.display().to_string())
            .collect())
    }

    #[test]
    fn a_folder_reads_the_same_however_it_was_packed() {
        for archive in [
            files(&["a.cu", "parts/b.h"]),
            files(&["./a.cu", "./._a.cu", "./parts/b.h"]),
            files(&["work/task/a.cu", "work/task/parts/b.h"]),
            gzip(&files(&["a.cu", "parts/b.h"])),
        ] {
            assert_eq!(paths_in(&archive).unwrap(), ["a.cu", "parts/b.h"]);
        }
        for source in [&b"int x;\r\n"[..], b"\xef\xbb\xbfint x;", b"\xff\xfei\0"] {
            assert_eq!(paths_in(source).unwrap(), ["only.cu"]);
        }
    }

    #[test]
    fn a_bad_archive_is_refused_with_its_cause() {
        let whole = files(&["a.cu", "b.h"]);
        let mut flipped = whole.clone();
        flipped[0] ^= 1;
        let zipped = gzip(&whole);
        for (bytes, words) in [
            (Vec::new(), "nothing was sent"),
            (b"PK\x03\x04\0\0".into(), "neither a source nor"),
            (whole[..2 * TAR_BLOCK].into(), "damaged"),
            (whole[..TAR_BLOCK + 2].into(), "damaged"),
            (zipped[..zipped.len() - 9].into(), "damaged"),
            (flipped, "damaged"),
            (files(&["../a.cu"]), "leads out"),
            (files(&["/a.cu"]), "leads out"),
            (files(&["a", "a/b"]), "both a file and a folder"),
            (files(&["a/b", "a"]), "both a file and a folder"),
            (tar(&[("a.cu", EntryType::Symlink)]), "not an ordinary file"),
            (tar(&[("a.cu", EntryType::Fifo)]), "not an ordinary file"),
            (vec![b' '; LIMIT as usize + 1], "at most 64 KiB"),
            (gzip(&vec![b' '; 1 << 20]), "at most 64 KiB"),
        ] {
            let message = paths_in(&bytes).unwrap_err().message;
            assert!(message.contains(words), "{message}");
        }
    }
}
