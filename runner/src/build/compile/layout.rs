//! Lays out a submission's files and the staff's in a build directory.
//!
//! The staff's files lie together, outside the source folder, so no finding takes one of their
//! lines for the student's. A snapshot never holds a file that they replace. An `#include` finds
//! them by their bare names; for each that has a path, such as `../common/book.h`, a link lies in a
//! folder that is searched last. So a provided `scan.h` leaves `<thrust/scan.h>` alone.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::directory::BuildDirectory;
use super::shim;
use crate::build::glue;
use crate::build::sources::{Sources, included_files, text};
use crate::build::text_file::write_file;
use crate::error::Result;
use crate::lines::normalise;
use crate::spec::{CppCode, StaffFile, file_name};

/// Where the staff's files lie, from the source folder.
const STAFF_FOLDER: &str = "../staff";
/// The folder that a build for the emulator searches before the toolkit's.
const SHIM_FOLDER: &str = "../shim";
/// The folder that is searched last. It lies deep, so that an included path may start with `..`.
const LAST_FOLDER: &str = "../included/1/2/3/4/5/6";

/// The path by which a compiler is given one of the staff's files.
pub fn path_of(file: &StaffFile) -> String {
    format!("{STAFF_FOLDER}/{}", file.name())
}

/// The one path that stands for a file that a compiler has `read`, unless it is the machine's.
pub fn canonical_path(read: &Path) -> Option<PathBuf> {
    if read.is_absolute() || read.starts_with(SHIM_FOLDER) {
        return None;
    }
    normalise(read).or_else(|| Some(Path::new(STAFF_FOLDER).join(read.file_name()?)))
}

/// Writes all that a compiler needs of `sources` and of their entry into `directory`. Returns the
/// flags with which it finds them.
pub fn write(sources: &Sources, directory: &BuildDirectory) -> Result<Vec<String>> {
    let entry = sources.entry;
    let folder = directory.source_folder();
    let mut host_flags = Vec::new();
    let mut flags = Vec::new();
    if entry.files.adapter.is_none() && !entry.is_program() {
        // The generated header comes first, so that the student's own replaces it.
        let header = glue::task_header(entry);
        if entry
            .files
            .replacement_for(Path::new(&header.name))
            .is_none()
        {
            header.write_into(folder)?;
        }
        if let Some(header) = glue::function_header(entry)
            && entry
                .files
                .replacement_for(Path::new(&header.name))
                .is_none()
        {
            header.write_into(&folder.join(LAST_FOLDER))?;
            if hides_linkage(sources, &header.name) {
                flags.extend(["-include".into(), format!("{LAST_FOLDER}/{}", header.name)]);
            }
        }
    }
    sources.write_into(folder)?;

    if entry.files.staff().next().is_some() {
        write_staff_files(sources, folder)?;
        host_flags.push(format!("-iquote{STAFF_FOLDER}"));
        host_flags.push("-iquote.".into());
    }
    if folder.join(LAST_FOLDER).exists() {
        host_flags.push(format!("-idirafter{LAST_FOLDER}"));
    }
    let compiler = directory.compiler;
    if compiler.links_shim() {
        shim::curand_header().write_into(&folder.join(SHIM_FOLDER))?;
        flags.push(format!("-I{SHIM_FOLDER}"));
    }
    flags.extend(
        host_flags
            .iter()
            .map(|flag| compiler.for_host_compiler(flag)),
    );
    flags.extend_from_slice(&sources.preprocessor_flags);
    Ok(flags)
}

/// A tool's `log`, with each file under the name that its author knows.
pub fn with_plain_paths(log: &str, directory: &BuildDirectory) -> String {
    let folder = directory.source_folder().display();
    log.replace(&format!("{folder}/"), "")
        .replace(&format!("{STAFF_FOLDER}/"), "")
        .replace(&format!("{LAST_FOLDER}/"), "")
}

/// Whether the student's own `header` hides the runner's, which alone would give the entry point
/// its linkage.
fn hides_linkage(sources: &Sources, header: &str) -> bool {
    let has_c_linkage = |saved: &Vec<u8>| CppCode::of(&text::decode_utf16(saved)).has_c_linkage();
    header != sources.entry.header()
        && sources.files.contains_key(Path::new(header))
        && !sources.files.values().any(has_c_linkage)
}

fn write_staff_files(sources: &Sources, folder: &Path) -> Result<()> {
    let files = &sources.entry.files;
    glue::main_header().write_into(&folder.join(STAFF_FOLDER))?;

    let mut names = BTreeSet::from([glue::main_header().name]);
    for file in files.staff() {
        write_file(&folder.join(path_of(file)), &file.bytes)?;
        names.insert(file.name().to_owned());
    }
    names.extend(sources.with_staff_files().flat_map(included_files));

    for name in names {
        // A name that no file can have is for the compiler to refuse.
        if let Err(error) = link_if_staffs(&name, folder) {
            tracing::debug!("`{name}` does not lead to the staff's file: {error}");
        }
    }
    Ok(())
}

/// Makes an `#include` of `name` lead to the staff's file of that name, if there is one.
fn link_if_staffs(name: &str, folder: &Path) -> io::Result<()> {
    let target = folder.join(STAFF_FOLDER).join(file_name(name));
    if !target.is_file() {
        return Ok(());
    }
    let below_top = LAST_FOLDER.trim_start_matches("../included/");
    if normalise(&Path::new(below_top).join(name)).is_none() {
        return Err(io::Error::other("it leads out of the build directory"));
    }
    let link = folder.join(LAST_FOLDER).join(name);
    if let Some(parent) = link.parent() {
        fs::create_dir_all(parent)?;
    }
    if link.is_symlink() {
        return Ok(());
    }
    symlink(target, link)
}
