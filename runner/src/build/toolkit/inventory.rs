//! Lists the files that an install made, so that damage to them is noticed.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::build::cache::{hash_of_file, stamp};
use crate::error::{IoContext, Result};
use crate::machine::folders;

#[derive(Deserialize, Serialize)]
struct InstalledFile {
    /// The file's path, relative to the inventory's folder.
    name: PathBuf,
    hash: String,
    /// While this is unchanged the file is not hashed, which spares reading a gigabyte at each run.
    stamp: String,
}

/// Writes the file `inventory`. The `names` of the installed files are relative to its folder.
pub fn write(inventory: &Path, names: Vec<PathBuf>) -> Result<()> {
    let mut files = Vec::new();
    for name in names {
        let path = inventory.with_file_name(&name);
        files.push(InstalledFile {
            name,
            stamp: stamp::of(&path),
            hash: hash_of_file(&path).or_cannot_read(&path)?,
        });
    }
    save(inventory, &files)
}

/// The names of the installed files. An inventory that is damaged vouches for none.
pub fn names(inventory: &Path) -> Result<Vec<PathBuf>> {
    let files = load(inventory)?.into_iter().flatten();
    Ok(files.map(|file| file.name).collect())
}

/// An installed file that is gone or has other contents. That may be the inventory itself.
pub fn first_damaged(inventory: &Path) -> Result<Option<PathBuf>> {
    let Some(mut files) = load(inventory)? else {
        return Ok(Some(inventory.to_owned()));
    };

    let mut has_new_stamps = false;
    for file in &mut files {
        let path = inventory.with_file_name(&file.name);
        let stamp = stamp::of(&path);
        if stamp == file.stamp {
            continue;
        }
        // A cache that was copied or restored has other stamps, and is intact.
        let is_intact = hash_of_file(&path).is_ok_and(|hash| hash == file.hash);
        if !is_intact {
            return Ok(Some(path));
        }
        file.stamp = stamp;
        has_new_stamps = true;
    }

    if has_new_stamps {
        tracing::debug!(
            "the files of {} were touched, and are intact",
            inventory.display()
        );
        save(inventory, &files)?;
    }
    Ok(None)
}

/// The files that `inventory` lists, or `None` if it is damaged.
fn load(inventory: &Path) -> Result<Option<Vec<InstalledFile>>> {
    let json = fs::read(inventory).or_cannot_read(inventory)?;
    match serde_json::from_slice(&json) {
        Ok(files) => Ok(Some(files)),
        Err(error) => {
            tracing::debug!("cannot parse {}: {error}", inventory.display());
            Ok(None)
        }
    }
}

fn save(inventory: &Path, files: &[InstalledFile]) -> Result<()> {
    let json = serde_json::to_vec(files).or_cannot_write(inventory)?;
    folders::write_atomically(inventory, &json)
}
