//! The files of each upload that was collected, kept so that any clone can check them again.
//!
//! Each upload is one zip, so git neither converts its line ends nor ignores a file of it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Cursor, Read, Write};
use std::path::{Component, Path, PathBuf};

use zip::result::{ZipError, ZipResult};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::course::{Course, LEDGER};
use crate::error::{Error, IoContext, Result};
use crate::hash;
use crate::machine::folders::{self, shown};

/// The files of a student's folder, by their paths inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Upload(pub BTreeMap<PathBuf, Vec<u8>>);

impl Upload {
    /// The hash of the paths and the bytes. Receipts store it, so it must never change.
    pub fn hash(&self) -> String {
        let mut parts = Vec::new();
        for (path, bytes) in &self.0 {
            parts.push(path.as_os_str().as_encoded_bytes());
            parts.push(bytes.as_slice());
        }
        hash::of(&parts)
    }

    /// Makes `folder`, which must hold nothing yet, and writes the files into it.
    pub fn write_into(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder).or_cannot_write(folder)?;
        for (path, bytes) in &self.0 {
            folders::create_new(&folder.join(path), bytes)?;
        }
        Ok(())
    }

    /// It is not compressed, which leaves that to git, and gives the same bytes everywhere.
    fn to_zip(&self) -> ZipResult<Vec<u8>> {
        let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (path, bytes) in &self.0 {
            zip.start_file(path.to_string_lossy(), options)?;
            zip.write_all(bytes)?;
        }
        Ok(zip.finish()?.into_inner())
    }

    fn from_zip(path: &Path) -> ZipResult<Self> {
        let mut zip = ZipArchive::new(Cursor::new(fs::read(path)?))?;
        let mut upload = Self::default();
        for index in 0..zip.len() {
            let mut file = zip.by_index(index)?;
            let name = PathBuf::from(file.name()?.as_ref());
            if !name
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
            {
                return Err(ZipError::InvalidArchive("a path leads out of it".into()));
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            upload.0.insert(name, bytes);
        }
        Ok(upload)
    }
}

/// One task's uploads, each in a file that is named after its hash.
pub struct Uploads {
    folder: PathBuf,
}

impl Uploads {
    /// The uploads of the task of this name. Nothing is read or created yet.
    pub fn of(course: &Course, task: &str) -> Self {
        let folder = course.results().join(LEDGER).join(task).join("uploads");
        Self { folder }
    }

    /// Writes `upload` into the scratch folder `staging`, unless it is kept already. Returns its
    /// hash.
    pub fn stage(&self, upload: &Upload, staging: &Path) -> Result<String> {
        let hash = upload.hash();
        let kept = self.file(&hash);
        let bytes = upload.to_zip().or_cannot_write(&kept)?;
        if !fs::read(&kept).is_ok_and(|present| present == bytes) {
            // Another student may have handed in the same files.
            folders::create_new(&staging.join(file_name(&hash)), &bytes)?;
        }
        Ok(hash)
    }

    /// Keeps all that was staged in `staging`.
    pub fn keep_staged(&self, staging: &Path) -> Result<()> {
        let staged = folders::entries(staging)?;
        if staged.is_empty() {
            return Ok(());
        }
        // A course may well tell git to ignore the zips that its instructor downloads.
        folders::create_new(&self.folder.join(".gitignore"), b"!*.zip\n")?;
        for file in staged {
            let kept = self.folder.join(folders::name_of(&file));
            fs::rename(&file, &kept).or_cannot_write(&kept)?;
        }
        File::open(&self.folder)
            .and_then(|folder| folder.sync_all())
            .or_cannot_write(&self.folder)
    }

    /// Reads the upload with this hash.
    pub fn read(&self, hash: &str) -> Result<Upload> {
        let path = self.file(hash);
        let reason = match Upload::from_zip(&path) {
            Ok(upload) if upload.hash() == hash => return Ok(upload),
            Ok(_) => "it has been changed".into(),
            Err(ZipError::Io(error)) => error.to_string(),
            Err(error) => error.to_string(),
        };
        Err(Error::caller(
            format!("cannot read the upload {}: {reason}", shown(&path)),
            "restore that file from git, or collect its download again",
        ))
    }

    fn file(&self, hash: &str) -> PathBuf {
        self.folder.join(file_name(hash))
    }
}

fn file_name(hash: &str) -> String {
    format!("{hash}.zip")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_that_a_folder_can_hold_comes_back() {
        let names = ["c:a", "例/ü.h", " a ", "..a/b..", "con"];
        let upload = Upload(
            names
                .map(|name| (name.into(), b"PK\x05\x06".to_vec()))
                .into(),
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, upload.to_zip().unwrap()).unwrap();
        assert_eq!(Upload::from_zip(file.path()).unwrap(), upload);
    }
}
