//! How messages name a file.

use std::env;
use std::path::Path;

/// `path` as its user would type it: relative to the current folder if it lies inside that.
pub fn display_path(path: &Path) -> String {
    let relative = match env::current_dir() {
        Ok(current) => path.strip_prefix(current).unwrap_or(path),
        Err(error) => {
            tracing::debug!("showing a path in full, as the current folder is unknown: {error}");
            path
        }
    };
    if relative.as_os_str().is_empty() {
        return ".".into();
    }
    relative.display().to_string()
}
