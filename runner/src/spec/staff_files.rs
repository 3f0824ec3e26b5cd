//! The files that a spec names: code of the staff's, and data.
//!
//! They are read while the spec is validated, so a task is whole in memory, and its hash covers
//! exactly the bytes that will judge.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs::Encoding;
use include_dir::Dir;

use super::located::Located;
use crate::document::{Span, SpannedError};

const MAX_CODE_MEBIBYTES: u64 = 16;
const MAX_DATA_MEBIBYTES: u64 = 512;

/// How the small text starts that Git LFS leaves in place of a file that it has not fetched.
const LFS_POINTER_START: &[u8] = b"version https://git-lfs";

/// The folder that a spec's paths are relative to. Its clones read each file only once.
#[derive(Clone, Default)]
pub struct SpecFolder {
    location: Location,
    read: Arc<Mutex<HashMap<String, Contents>>>,
}

#[derive(Clone, Default)]
enum Location {
    /// The spec was made from a text, and has no files beside it.
    #[default]
    Nowhere,
    Disk(PathBuf),
    BuiltIn(&'static Dir<'static>),
}

#[derive(Clone)]
struct Contents {
    bytes: Arc<[u8]>,
    hash: blake3::Hash,
}

/// What a file is to its task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// Source code that takes part in judging.
    Code,
    /// Source code that students are given to start from. Editing it regrades nobody.
    Starter,
    /// The values of an input.
    Data,
    /// The values of an input that only `runner bench` uses. Editing them regrades nobody.
    UnjudgedData,
}

/// A file that a spec names, with its contents.
#[derive(Clone)]
pub struct StaffFile {
    /// Its path from the spec's folder, as in `saxpy/lab.h`.
    pub path: String,
    /// Source code has `\n` for every line ending and no byte order mark, and is never UTF-16.
    pub bytes: Arc<[u8]>,
    pub hash: blake3::Hash,
    /// Where the spec names it. Its faults are shown there.
    pub span: Span,
}

/// Reads the files of one spec, and remembers which they were.
pub struct StaffFileReader<'a> {
    folder: &'a SpecFolder,
    files: RefCell<BTreeMap<String, StaffFile>>,
    judging: RefCell<BTreeMap<String, blake3::Hash>>,
}

impl SpecFolder {
    /// The folder at `path`.
    pub fn on_disk(path: impl Into<PathBuf>) -> Self {
        Self::at(Location::Disk(path.into()))
    }

    /// A folder that is compiled into the binary.
    pub fn built_in(folder: &'static Dir<'static>) -> Self {
        Self::at(Location::BuiltIn(folder))
    }

    fn at(location: Location) -> Self {
        Self {
            location,
            read: Arc::default(),
        }
    }

    /// Whether there is a file at `path`.
    pub fn has_file(&self, path: &str) -> bool {
        match &self.location {
            Location::Nowhere => false,
            Location::Disk(folder) => folder.join(path).is_file(),
            Location::BuiltIn(folder) => folder.get_file(path).is_some(),
        }
    }

    fn contents(&self, path: &str, role: FileRole) -> io::Result<Contents> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(contents) = read.get(path) {
            return Ok(contents.clone());
        }
        let bytes = match role {
            FileRole::Code | FileRole::Starter => {
                plain_code(&self.bytes(path, MAX_CODE_MEBIBYTES)?)
            }
            FileRole::Data | FileRole::UnjudgedData => self.bytes(path, MAX_DATA_MEBIBYTES)?,
        };
        let contents = Contents {
            hash: blake3::hash(&bytes),
            bytes: bytes.into(),
        };
        read.insert(path.into(), contents.clone());
        Ok(contents)
    }

    fn bytes(&self, path: &str, limit_mebibytes: u64) -> io::Result<Vec<u8>> {
        match &self.location {
            Location::Nowhere => Err(io::ErrorKind::NotFound.into()),
            Location::Disk(folder) => read_within(&folder.join(path), limit_mebibytes),
            Location::BuiltIn(folder) => match folder.get_file(path) {
                Some(file) => Ok(file.contents().to_vec()),
                None => Err(io::ErrorKind::NotFound.into()),
            },
        }
    }
}

impl fmt::Debug for SpecFolder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.location {
            Location::Nowhere => f.write_str("no folder"),
            Location::Disk(folder) => folder.fmt(f),
            Location::BuiltIn(_) => f.write_str("the built-in specs"),
        }
    }
}

impl StaffFile {
    /// The last part of its path, as in `lab.h`.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(&self.path)
    }

    /// An error that points at the place where the spec names this file.
    pub fn error(&self, message: impl Into<String>) -> SpannedError {
        SpannedError::new(self.span.clone(), message)
    }
}

/// The hash stands for the contents, which may be large.
impl fmt::Debug for StaffFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} ({})", self.path, self.hash)
    }
}

impl<'a> StaffFileReader<'a> {
    pub fn new(folder: &'a SpecFolder) -> Self {
        Self {
            folder,
            files: RefCell::default(),
            judging: RefCell::default(),
        }
    }

    /// The folder that it reads from.
    pub fn folder(&self) -> &SpecFolder {
        self.folder
    }

    /// The file at `path`, which is relative to the spec.
    pub fn read(&self, path: &Located<String>, role: FileRole) -> Result<StaffFile, SpannedError> {
        if Path::new(path.as_str()).is_absolute() || path.contains('\\') {
            let help =
                "write it with `/`, as in `blur/picture.png`, so that it holds on any machine";
            let error = path.error("a path must be relative to the spec");
            return Err(error.help(help));
        }
        let contents = self.folder.contents(path, role);
        let contents = contents.map_err(|error| explain(path, &error))?;
        if contents.bytes.starts_with(LFS_POINTER_START) {
            let error = path.error(format!("Git LFS has not fetched `{path}`"));
            return Err(error.help("run `git lfs pull`"));
        }

        if matches!(role, FileRole::Code | FileRole::Data) {
            let mut judging = self.judging.borrow_mut();
            judging.insert(path.to_string(), contents.hash);
        }
        let file = StaffFile {
            path: path.to_string(),
            bytes: contents.bytes,
            hash: contents.hash,
            span: path.span.clone(),
        };
        let mut files = self.files.borrow_mut();
        files.insert(path.to_string(), file.clone());
        Ok(file)
    }

    /// The path and the hash of each file read so far that can change a verdict, a line for each.
    pub fn judging_hashes(&self) -> String {
        let judging = self.judging.borrow();
        let lines = judging
            .iter()
            .map(|(path, hash)| format!("\n{path} {hash}"));
        lines.collect()
    }

    /// Every file read so far, in the order of their paths.
    pub fn files(&self) -> Vec<StaffFile> {
        self.files.borrow().values().cloned().collect()
    }
}

fn explain(path: &Located<String>, error: &io::Error) -> SpannedError {
    match error.kind() {
        io::ErrorKind::NotFound => path
            .error(format!("there is no file `{path}`"))
            .help("a path is relative to the spec's folder; correct it, or add the file"),
        io::ErrorKind::FileTooLarge => path
            .error(format!("`{path}` is {error}"))
            .help("use a smaller file, or make large inputs with a [generator]"),
        _ => path
            .error(format!("cannot read `{path}`: {error}"))
            .help("it must be a readable file"),
    }
}

fn read_within(path: &Path, limit_mebibytes: u64) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is no regular file"));
    }
    if metadata.len() > limit_mebibytes << 20 {
        let why = format!("over the limit of {limit_mebibytes} MiB");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    let mut bytes = Vec::new();
    File::open(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Source code that is the same however an editor or git saved it. A file with no byte order mark
/// is not decoded, since compilers take any code page in a comment.
fn plain_code(saved: &[u8]) -> Vec<u8> {
    let decoded = match Encoding::for_bom(saved) {
        Some((encoding, _)) => encoding.decode(saved).0.into_owned().into_bytes(),
        None => saved.to_vec(),
    };
    let mut code = Vec::with_capacity(decoded.len());
    for (at, &byte) in decoded.iter().enumerate() {
        match byte {
            b'\r' if decoded.get(at + 1) == Some(&b'\n') => {}
            b'\r' => code.push(b'\n'),
            _ => code.push(byte),
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use super::plain_code;

    #[test]
    fn code_is_the_same_however_it_was_saved() {
        let saved: [&[u8]; 4] = [
            b"a\r\nb\r\n",
            b"a\rb\r",
            b"\xef\xbb\xbfa\nb\n",
            b"\xff\xfea\0\r\0\n\0b\0\r\0\n\0",
        ];
        for bytes in saved {
            assert_eq!(plain_code(bytes), b"a\nb\n");
        }
        assert_eq!(plain_code(b"// \xe4\xe0\n"), b"// \xe4\xe0\n");
    }
}
