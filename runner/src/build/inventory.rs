//! The files that an install made, so that damage to them is noticed.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::cache::hash_of_file;
use super::stamp;
use crate::error::{IoContext, Result};
use crate::machine::folders;

#[derive(Deserialize, Serialize)]
struct Item {
    /// Relative to the inventory's folder.
    name: PathBuf,
    hash: String,
    /// Spares reading a gigabyte at each run.
    stamp: String,
}

fn beside(inventory: &Path, name: &Path) -> PathBuf {
    inventory.with_file_name(name)
}

fn save(inventory: &Path, items: &[Item]) -> Result<()> {
    folders::write_atomically(
        inventory,
        &serde_json::to_vec(items).or_cannot_write(inventory)?,
    )
}

/// `names` are relative to the folder of the file `inventory`.
pub fn write(inventory: &Path, names: Vec<PathBuf>) -> Result<()> {
    let mut items = Vec::new();
    for name in names {
        let path = beside(inventory, &name);
        items.push(Item {
            name,
            stamp: stamp::of(&path),
            hash: hash_of_file(&path).or_cannot_read(&path)?,
        });
    }
    save(inventory, &items)
}

/// A file that is gone or has other contents. That may be the inventory itself.
pub fn first_damaged(inventory: &Path) -> Result<Option<PathBuf>> {
    let text = fs::read(inventory).or_cannot_read(inventory)?;
    let Ok(mut items) = serde_json::from_slice::<Vec<Item>>(&text) else {
        return Ok(Some(inventory.to_owned()));
    };
    let mut has_new_stamps = false;
    for item in &mut items {
        let path = beside(inventory, &item.name);
        let stamp = stamp::of(&path);
        if stamp == item.stamp {
            continue;
        }
        // A cache that was copied or restored has other stamps, and is whole.
        if !hash_of_file(&path).is_ok_and(|hash| hash == item.hash) {
            return Ok(Some(path));
        }
        item.stamp = stamp;
        has_new_stamps = true;
    }
    if has_new_stamps {
        save(inventory, &items)?;
    }
    Ok(None)
}
