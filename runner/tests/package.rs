//! The packaged crate holds every file that its build and its tests read.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Run, in_package};

/// The files and folders that the build or a test reads, in whole or in part.
const READ: [&str; 8] = [
    "runner",
    "specs",
    "kernels",
    "docs",
    "student-submissions",
    ".github/workflows",
    "README.md",
    "pyproject.toml",
];

/// Adds each file at or under `path`. A link counts as the file that it leads to, since Cargo packs
/// a copy of that in its place.
fn add_files(path: &Path, files: &mut BTreeSet<String>) {
    let absolute = in_package("").join(path);
    if !absolute.is_dir() {
        assert!(absolute.is_file(), "{} leads nowhere", path.display());
        files.insert(path.display().to_string());
        return;
    }
    for entry in fs::read_dir(absolute).unwrap() {
        add_files(&path.join(entry.unwrap().file_name()), files);
    }
}

#[test]
fn the_packaged_crate_holds_every_file_that_is_read() {
    // Cargo refuses to package a crate that was unpacked from a package.
    if in_package("Cargo.toml.orig").exists() {
        return;
    }
    let listed = Command::new(env!("CARGO"))
        .args(["package", "--list", "--allow-dirty", "--offline"])
        .current_dir(in_package(""))
        .succeeds()
        .out;

    let mut missing = BTreeSet::new();
    for path in READ {
        add_files(Path::new(path), &mut missing);
    }
    for packaged in listed.lines() {
        missing.remove(packaged);
    }
    assert!(
        missing.is_empty(),
        "`include` in Cargo.toml leaves out {missing:#?}"
    );
}
