//! The folder of built files and their entries, and the decision whether an entry still holds.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

use super::inputs::BuildInputs;
use super::stamp;
use crate::error::{IoContext, Result};
use crate::hash;
use crate::machine::cache_folder;
use crate::machine::folders::{self, Scratch};

/// How many hexadecimal digits of its hash name a file.
const FILE_HASH_DIGITS: usize = 32;

/// The user's cache of built objects and libraries, which all runners share.
pub struct BuildCache {
    folder: PathBuf,
}

/// A file that a build has just made.
pub struct BuiltFile {
    /// Where the file is, in its build directory.
    pub path: PathBuf,
    /// What the file was made from, beside what its key stands for.
    pub inputs: BuildInputs,
    /// Any text that the builder wants to get back with the file.
    pub metadata: String,
    /// When the build began.
    pub began: SystemTime,
}

/// A built file in the cache.
#[derive(Clone)]
pub struct CachedFile {
    /// Where the file is. It must not be changed.
    pub path: PathBuf,
    /// What the file was made from, beside what its key stands for.
    pub inputs: BuildInputs,
    /// The text that the builder stored with the file.
    pub metadata: String,
}

/// What is stored under a key, as JSON.
#[derive(Deserialize, Serialize)]
struct CacheEntry {
    /// The built file's name in the cache, which is the hash of its contents.
    file: String,
    inputs: BuildInputs,
    #[serde(rename = "facts")]
    metadata: String,
    /// What `current_checksum` gave just after the build.
    #[serde(rename = "seal")]
    checksum: String,
}

/// Why the cache has nothing to offer for a key.
#[derive(Debug, PartialEq, Eq)]
enum CacheMiss {
    NoEntry,
    UnreadableEntry(String),
    /// The checksum differs. An input that is newer than the entry is named if there is one.
    Stale(Option<PathBuf>),
    DamagedFile,
}

impl BuildCache {
    /// The cache in the user's cache folder, which is made when it is first written.
    pub fn open() -> Result<Self> {
        let folder = folders::cache()?.join(cache_folder::BUILDS);
        Ok(Self { folder })
    }

    /// A scratch folder on the cache's file system, from which files can be linked into the cache.
    pub fn scratch(&self) -> Result<Scratch> {
        folders::scratch_in(&self.folder)
    }

    /// The file under `key`, if it is intact and none of its inputs has changed. `subject` is what
    /// the log calls it.
    pub fn get(&self, key: &str, subject: &str) -> Option<CachedFile> {
        match self.look_up(key) {
            Ok(cached) => {
                tracing::debug!("cache hit for {subject} ({key})");
                Some(cached)
            }
            Err(miss) => {
                tracing::debug!("cache miss for {subject} ({key}): {miss}");
                None
            }
        }
    }

    /// Puts a built file into the cache under `key`.
    ///
    /// If an input has changed since the build began, nobody knows which version the compiler read.
    /// The file then gets no entry, so it serves this once and `get` will not find it.
    pub fn put(&self, key: &str, built: BuiltFile) -> Result<CachedFile> {
        let mut entry = CacheEntry {
            file: self.add_file(&built.path)?,
            inputs: built.inputs,
            metadata: built.metadata,
            checksum: String::new(),
        };
        // The checksum comes first, so that no change can slip in between it and the test below.
        entry.checksum = entry.current_checksum(key);

        if let Some(input) = entry.inputs.changed_since(built.began) {
            let input = input.display();
            tracing::debug!("not caching {key}: {input} changed during the build");
        } else if entry.inputs.is_incomplete {
            tracing::debug!("not caching {key}: its inputs cannot all be listed");
        } else {
            let json = serde_json::to_vec(&entry).or_cannot("list a build's inputs")?;
            folders::write_atomically(&self.entry_path(key), &json)?;
            tracing::debug!("cached {key}, with {} inputs", entry.inputs.paths.len());
        }
        Ok(self.file_of(entry))
    }

    fn look_up(&self, key: &str) -> Result<CachedFile, CacheMiss> {
        let path = self.entry_path(key);
        let json = fs::read(&path)?;
        let entry: CacheEntry = serde_json::from_slice(&json).map_err(io::Error::from)?;

        if entry.checksum != entry.current_checksum(key) {
            let written = path.metadata()?.modified()?;
            let newer_input = entry.inputs.changed_since(written);
            return Err(CacheMiss::Stale(newer_input.map(Path::to_owned)));
        }
        if !self.is_intact(&entry.file) {
            return Err(CacheMiss::DamagedFile);
        }
        Ok(self.file_of(entry))
    }

    /// Links `built` into the cache, and returns its name there.
    fn add_file(&self, built: &Path) -> Result<String> {
        let name = hash_of_file(built).or_cannot_read(built)?;
        let path = self.folder.join(&name);
        // An intact file is never replaced: a sandbox's right to read is to that very inode, and
        // another runner's worker may hold it.
        if path.exists() && !self.is_intact(&name) {
            tracing::debug!("replacing the damaged {}", path.display());
            folders::remove_if_there(&path)?;
        }
        match fs::hard_link(built, &path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            linked => linked.or_cannot_write(&path)?,
        }
        Ok(name)
    }

    /// Whether the file of this name can be read, and has the contents that its name stands for.
    fn is_intact(&self, name: &str) -> bool {
        hash_of_file(&self.folder.join(name)).is_ok_and(|hash| hash == name)
    }

    fn file_of(&self, entry: CacheEntry) -> CachedFile {
        CachedFile {
            path: self.folder.join(entry.file),
            inputs: entry.inputs,
            metadata: entry.metadata,
        }
    }

    fn entry_path(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.json"))
    }
}

impl CacheEntry {
    /// A hash that changes with any input, and with any damage to the entry itself.
    fn current_checksum(&self, key: &str) -> String {
        let paths = &self.inputs.paths;
        let stamps: Vec<_> = paths.iter().map(|path| stamp::of(path)).collect();

        let mut parts = vec![
            key.as_bytes(),
            self.file.as_bytes(),
            self.metadata.as_bytes(),
        ];
        parts.extend(paths.iter().map(|path| path.as_os_str().as_encoded_bytes()));
        parts.extend(stamps.iter().map(String::as_bytes));
        hash::of(&parts)
    }
}

impl From<io::Error> for CacheMiss {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::NoEntry,
            _ => Self::UnreadableEntry(error.to_string()),
        }
    }
}

impl fmt::Display for CacheMiss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoEntry => write!(
                f,
                "it has not been built with this compiler and these flags"
            ),
            Self::UnreadableEntry(reason) => write!(f, "its entry cannot be read: {reason}"),
            Self::Stale(Some(input)) => write!(f, "{} has changed", input.display()),
            Self::Stale(None) => write!(f, "an input is gone or replaced, or its entry is damaged"),
            Self::DamagedFile => write!(f, "the built file is gone or damaged"),
        }
    }
}

/// The hash of a file's contents, in hexadecimal.
pub fn hash_of_file(path: &Path) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(fs::File::open(path)?)?;
    Ok(hasher.finalize().to_hex()[..FILE_HASH_DIGITS].into())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use tempfile::TempDir;

    use super::*;

    /// A cache, and one build that depends on one header.
    struct CacheFixture {
        cache: BuildCache,
        header: PathBuf,
        _folder: TempDir,
    }

    impl CacheFixture {
        fn with_build_that_began(began: SystemTime) -> Self {
            let folder = TempDir::new().unwrap();
            let header = folder.path().join("header.h");
            let object = folder.path().join("object.o");
            fs::write(&header, "old").unwrap();
            fs::write(&object, "code").unwrap();

            let mut inputs = BuildInputs::default();
            inputs.paths.insert(header.clone());
            let built = BuiltFile {
                path: object,
                inputs,
                metadata: "about it".into(),
                began,
            };
            let cache = BuildCache {
                folder: folder.path().to_owned(),
            };
            cache.put("key", built).unwrap();
            Self {
                cache,
                header,
                _folder: folder,
            }
        }

        fn new() -> Self {
            Self::with_build_that_began(SystemTime::now() + Duration::from_secs(60))
        }

        fn miss(&self) -> Option<CacheMiss> {
            self.cache.look_up("key").err()
        }
    }

    #[test]
    fn a_build_is_found_with_its_metadata() {
        let fixture = CacheFixture::new();
        let cached = fixture.cache.get("key", "an object").unwrap();
        assert_eq!(fs::read(cached.path).unwrap(), b"code");
        assert_eq!(cached.metadata, "about it");
    }

    #[test]
    fn a_changed_input_is_named() {
        let fixture = CacheFixture::new();
        fs::write(&fixture.header, "newer").unwrap();
        let header = fixture.header.clone();
        assert_eq!(fixture.miss(), Some(CacheMiss::Stale(Some(header))));

        fs::remove_file(&fixture.header).unwrap();
        assert_eq!(fixture.miss(), Some(CacheMiss::Stale(None)));
    }

    #[test]
    fn a_damaged_file_is_not_used() {
        let fixture = CacheFixture::new();
        let cached = fixture.cache.get("key", "an object").unwrap();
        fs::write(cached.path, "cod3").unwrap();
        assert_eq!(fixture.miss(), Some(CacheMiss::DamagedFile));
    }

    #[test]
    fn a_build_whose_input_changed_meanwhile_gets_no_entry() {
        let fixture = CacheFixture::with_build_that_began(UNIX_EPOCH);
        assert_eq!(fixture.miss(), Some(CacheMiss::NoEntry));
    }
}
