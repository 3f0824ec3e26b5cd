//! Builds the shared libraries that the tests load.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Compiles `source` into a library called `name` in `folder`, and returns its path.
pub fn shared_library(folder: &Path, name: &str, source: &str, flags: &[&str]) -> PathBuf {
    let source_path = folder.join(format!("{name}.cpp"));
    let library = folder.join(format!("{name}.so"));
    fs::write(&source_path, source).unwrap();

    let output = Command::new("g++")
        .args(["-std=c++17", "-Wall", "-Werror", "-shared", "-fPIC", "-o"])
        .args([&library, &source_path])
        .args(flags)
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");
    library
}
