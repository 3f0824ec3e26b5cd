//! Tells whether a file or a folder has changed, without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A text that differs after any write to the file, and after a folder has gained or lost an entry.
///
/// It holds the time of the inode's last change, which `cp -p` and `touch` cannot set back. A path
/// that cannot be read has the reason for its stamp, so that its appearing is a change too.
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

/// Whether `path` exists, and was changed at `moment` or later.
pub fn has_changed_since(path: &Path, moment: SystemTime) -> bool {
    path.metadata().is_ok_and(|file| {
        let since_epoch = Duration::new(file.ctime() as u64, file.ctime_nsec() as u32);
        UNIX_EPOCH + since_epoch >= moment
    })
}
