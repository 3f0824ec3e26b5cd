//! Tells whether a file or a folder has changed, without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Differs after any write to the file, and after a folder has gained or lost an entry. It holds the time of the
/// inode's last change, which `cp -p` and `touch` cannot set back.
pub fn of(path: &Path) -> String {
    match path.metadata() {
        Ok(file) => format!(
            "{} {} {}.{}",
            file.ino(),
            file.len(),
            file.ctime(),
            file.ctime_nsec()
        ),
        Err(error) => format!("{:?}", error.kind()),
    }
}

pub fn has_changed_since(path: &Path, moment: SystemTime) -> bool {
    path.metadata().is_ok_and(|file| {
        let changed = UNIX_EPOCH + Duration::new(file.ctime() as u64, file.ctime_nsec() as u32);
        changed >= moment
    })
}
