//! The files with which clangd, and so most editors, understand a CUDA source.

use std::path::PathBuf;

use super::text_file::TextFile;
use super::toolkit::{Toolkit, pinned};
use crate::error::{IoContext, Result};
use crate::machine::folders;

const PRELUDE: &str = include_str!("../../glue/clangd.h");

/// Clang knows only the toolkits that are older than itself, so it is told to look for none.
const FLAGS: [&str; 7] = [
    "-xcuda",
    "-std=c++17",
    "-nocudainc",
    "-nocudalib",
    "--cuda-host-only",
    // NVIDIA's headers have errors for clang, which clangd hides and still counts.
    "-ferror-limit=0",
    "-DCCCL_IGNORE_DEPRECATED_CUDA_BELOW_12",
];

/// clangd's settings for a student's folder, and what keeps them out of git. They name the toolkit
/// that a build will use, which need not be installed yet.
pub fn clangd_files() -> Result<Vec<TextFile>> {
    let prelude = folders::state()?.join("clangd.h");
    folders::write_atomically(&prelude, PRELUDE.as_bytes())?;

    let mut flags = Vec::from(FLAGS.map(String::from));
    for folder in header_folders()? {
        flags.push(format!("-isystem{}", folder.display()));
    }
    flags.push(format!("-include{}", prelude.display()));

    // A list in JSON is one in YAML too.
    let flags = serde_json::to_string(&flags).or_cannot("write clangd's settings")?;
    let settings = format!(
        "# Where this machine has CUDA's headers. Delete this file, and `runner new` writes it again.\n\
         CompileFlags:\n  Add: {flags}\n"
    );
    Ok(vec![
        TextFile::new(".clangd", settings),
        TextFile::new(".gitignore", "/.clangd\n/.gitignore\n"),
    ])
}

fn header_folders() -> Result<Vec<PathBuf>> {
    if let Some(toolkit) = Toolkit::find()? {
        return Ok(toolkit.header_folders());
    }
    let libraries = pinned::folder()?.join(pinned::LIBRARY_FOLDER);
    let headers = libraries.with_file_name("include");
    Ok(vec![headers.clone(), headers.join("cccl")])
}
