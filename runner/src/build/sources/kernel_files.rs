//! Finds the `.cl` files from which OpenCL host code may read its kernels while it runs.

use std::path::{Path, PathBuf};

use super::origin::Origin;
use super::text;
use crate::error::Result;
use crate::lines::normalise;

const EXTENSION: &str = "cl";

/// The `.cl` files at the top of `origin`, whose names code may put together in any way, and those
/// in its subfolders that a string in `saved` names.
pub(super) fn candidates(origin: &Origin, saved: &[u8]) -> Result<Vec<PathBuf>> {
    let mut files = origin.top_level_names()?;
    let text = text::decode_lossy(saved);
    let strings = text.split('"').map(Path::new);
    files.extend(
        strings
            .filter(|path| is_kernel_file(path))
            .filter_map(normalise),
    );
    files.retain(|file| is_kernel_file(file));
    Ok(files)
}

fn is_kernel_file(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == EXTENSION)
}
