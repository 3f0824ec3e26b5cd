//! Reads the uploads that `runner collect` took in, and sets them beside the other versions.
//!
//! `collect` also unpacks a student's latest upload into their folder. Git and the disk then show a
//! version that arrived with the unpacking, and the upload must stand in its place.

use std::collections::HashSet;
use std::env;

use super::collected::CollectedSources;
use super::stock::Inventory;
use crate::build::{Origin, Sources};
use crate::error::Result;
use crate::ledger::{Uploads, Version};
use crate::machine::folders;

impl<'t> Inventory<'_, 't> {
    /// Unpacks the upload with this hash, and reads it.
    pub(super) fn unpack(&self, upload: &str) -> Result<CollectedSources<'t>> {
        let files = Uploads::of(self.course, &self.task.name).read(upload)?;
        let scratch = folders::scratch_in(&env::temp_dir())?;
        files.write_into(scratch.path())?;
        let origin = Origin::Folder(scratch.path().into());
        Ok(CollectedSources::read(self.course, self.task, &origin))
    }

    /// Gives each of the `uploaded` versions the hash of its sources, unless it has a valid one.
    pub(super) fn read_uploads(
        &self,
        uploaded: &mut [Version],
        are_hashes_valid: bool,
    ) -> Result<()> {
        for version in uploaded {
            if let Some(upload) = version.upload()
                && (!are_hashes_valid || version.source_hash == upload)
            {
                let sources = self.unpack(upload)?;
                version.headers.names = sources.header_names();
                version.source_hash = sources.hash;
            }
        }
        Ok(())
    }

    /// Marks those of a student's `others` versions in whose place the `uploaded` ones stand.
    pub(super) fn shadow_by_uploads(
        &self,
        others: &mut [Version],
        uploaded: &[Version],
    ) -> Result<()> {
        let hashes = uploaded.iter().map(|version| version.source_hash.clone());
        let mut hashes_of_copies: HashSet<String> = hashes.collect();
        let is_unknown = |version: &Version| !hashes_of_copies.contains(&version.source_hash);
        if others.iter().any(is_unknown) {
            for upload in uploaded.iter().filter_map(Version::upload) {
                if let Ok(sources) = self.unpack(upload)?.sources {
                    hashes_of_copies.insert(hash_with_line_ends(&sources, b"\n"));
                    hashes_of_copies.insert(hash_with_line_ends(&sources, b"\r\n"));
                }
            }
        }
        for version in others.iter_mut() {
            version.shadowed = hashes_of_copies.contains(&version.source_hash);
        }

        // Where the folder holds an upload again, an edit that came after that upload is undone.
        if let Some(latest) = uploaded.last()
            && others.last().is_some_and(|last| last.shadowed)
        {
            for version in others {
                version.shadowed |= version.order >= latest.order;
            }
        }
        Ok(())
    }
}

/// The hash that `sources` have once git has converted their line ends, as `core.autocrlf` does.
fn hash_with_line_ends(sources: &Sources, line_end: &[u8]) -> String {
    let mut converted = sources.clone();
    for bytes in converted.files.values_mut() {
        let mut new_bytes = Vec::new();
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
                Some(text) => new_bytes.extend([text, line_end].concat()),
                None => new_bytes.extend(line),
            }
        }
        *bytes = new_bytes;
    }
    converted.hash()
}
