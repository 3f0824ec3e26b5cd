//! Gathers what the compilers made of a submission's units, for the linker.

use super::directory::BuildDirectory;
use super::error::BuildError;
use super::unit::Unit;
use super::units::{CompiledUnit, Product};
use crate::build::cache::CachedFile;
use crate::build::symbols::Symbols;
use crate::spec::StaffFile;

/// The objects of a submission's units, which have all compiled.
pub struct Objects<'a> {
    /// The directory of one of them, in which they are linked.
    pub directory: &'a BuildDirectory<'a>,
    /// The objects of the others.
    pub others: Vec<CachedFile>,
    /// The directories of all that were compiled for this submission.
    pub all_directories: Vec<&'a BuildDirectory<'a>>,
    symbols_by_unit: Vec<(&'a Unit<'a>, Symbols)>,
    /// What the compilers printed.
    pub log: String,
}

impl<'a> Objects<'a> {
    pub fn of(compiled: &'a [CompiledUnit<'a>]) -> Result<Self, BuildError> {
        let mut others = Vec::new();
        let mut all_directories = Vec::new();
        let mut symbols_by_unit = Vec::new();
        let mut log = String::new();
        for each in compiled {
            let path = match &each.product {
                Product::Cached(object) => {
                    others.push(object.clone());
                    object.path.clone()
                }
                Product::Fresh {
                    directory,
                    finished,
                } => {
                    if !all_directories.is_empty() {
                        others.push(directory.uncached_object()?);
                    }
                    all_directories.push(directory);
                    log += &finished.log;
                    directory.object()
                }
            };
            symbols_by_unit.push((&each.unit, Symbols::read(&path)?));
        }
        Ok(Self {
            directory: all_directories
                .first()
                .expect("the student's source is in no shared unit"),
            others,
            all_directories,
            symbols_by_unit,
            log,
        })
    }

    /// The symbols of the units that are `chosen`, as if they were one object.
    pub fn symbols(&self, chosen: fn(&Unit) -> bool) -> Symbols {
        let mut merged = Symbols::default();
        for (unit, symbols) in &self.symbols_by_unit {
            if chosen(unit) {
                merged.merge(symbols);
            }
        }
        merged
    }

    /// The staff's file and the symbols of each shared unit.
    pub fn shared(&self) -> Vec<(&StaffFile, &Symbols)> {
        let shared = self
            .symbols_by_unit
            .iter()
            .filter(|(unit, _)| unit.is_shared);
        shared
            .filter_map(|(unit, symbols)| Some((unit.staff_file?, symbols)))
            .collect()
    }
}
