//! Compiles the units of one submission side by side, and takes the shared ones from the cache.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use serde::{Deserialize, Serialize};

use super::compiler::Compiler;
use super::directory::BuildDirectory;
use super::error::BuildError;
use super::layout;
use super::locks::lock_for;
use super::unit::Unit;
use crate::build::cache::{BuildCache, CachedFile};
use crate::build::diagnosis::log;
use crate::build::glue::TranslationUnit;
use crate::build::sources::Sources;
use crate::build::toolkit::libraries;
use crate::error::IoContext;
use crate::hash;
use crate::machine::capacity;
use crate::machine::process::FinishedProcess;

/// What nvcc says of a call of a device function that its unit does not define. This is an error.
const OUTSIDE_FUNCTION: &str = "Unresolved extern function";
/// What it says of such a device variable. This is only a warning, and the unit gets its own copy.
const OUTSIDE_VARIABLE: &str = "is treated as a static definition";

/// What it says of a launch in device code, and of any other call of the device runtime.
const NEEDS_DEVICE_RUNTIME: [&str; 2] = [
    "requires separate compilation mode",
    "Unresolved extern function '__cudaCDP",
];

/// Has device code linked across units, and with the device runtime. That can make it slower.
const SEPARATE_COMPILATION: &str = "-rdc=true";

/// Compiles the units of one submission.
#[derive(Clone, Copy)]
pub struct UnitCompiler<'a> {
    pub sources: &'a Sources<'a>,
    pub compiler: &'a Compiler<'a>,
    pub cache: &'a BuildCache,
    /// A hash of the compiler, the glue and the staff's files.
    pub shared_key: &'a str,
}

/// A unit that a compiler has accepted or refused.
pub struct CompiledUnit<'a> {
    pub unit: Unit<'a>,
    pub product: Product<'a>,
    facts: UnitFacts,
}

/// What became of a unit.
pub enum Product<'a> {
    /// The object of a shared unit.
    Cached(CachedFile),
    /// The compiler ran in `directory`, and left an object there if it succeeded.
    Fresh {
        directory: BuildDirectory<'a>,
        finished: FinishedProcess,
    },
}

/// What a compiler showed of a unit. It is stored with the object of a shared one.
#[derive(Deserialize, Serialize)]
struct UnitFacts {
    /// The files that it read, by their [`layout::canonical_path`].
    read: BTreeSet<PathBuf>,
    /// Whether its device code uses a function or a variable of another unit's.
    needs_outside_device_code: bool,
}

impl<'a> CompiledUnit<'a> {
    /// Where the compiler ran and how it ended, if it refused the unit.
    pub fn failure(&self) -> Option<(&BuildDirectory<'a>, &FinishedProcess)> {
        match &self.product {
            Product::Fresh {
                directory,
                finished,
            } if !finished.succeeded() => Some((directory, finished)),
            _ => None,
        }
    }

    /// Whether it fails for another reason than device code that another unit may hold.
    pub fn fails_anyway(&self) -> bool {
        let failure = self.failure();
        failure.is_some_and(|(_, finished)| !finished.log.contains(OUTSIDE_FUNCTION))
    }

    /// Whether it fails because its device code launches a kernel, or calls the runtime otherwise.
    fn needs_device_runtime(&self) -> bool {
        let Some((_, finished)) = self.failure() else {
            return false;
        };
        let says = |words: &&str| finished.log.contains(words);
        NEEDS_DEVICE_RUNTIME.iter().any(says)
    }

    fn includes(&self, other: &Unit) -> bool {
        self.unit.path != other.path && self.facts.read.contains(Path::new(&other.path))
    }
}

impl<'a> UnitCompiler<'a> {
    /// Compiles each unit that no other includes. If some fail, others may be left out.
    pub fn compile_all(self) -> Result<Vec<CompiledUnit<'a>>, BuildError> {
        let mut compiled = self.compile_outermost(&[])?;
        if compiled.iter().any(CompiledUnit::needs_device_runtime) {
            tracing::debug!("a kernel uses the device runtime, so all get {SEPARATE_COMPILATION}");
            return self.compile_outermost(&[SEPARATE_COMPILATION.into()]);
        }
        let cuda_units: Vec<_> = compiled
            .iter()
            .map(|each| &each.unit)
            .filter(|unit| unit.is_cuda())
            .cloned()
            .collect();
        let shares_device_code = compiled
            .iter()
            .any(|each| each.facts.needs_outside_device_code);
        if !shares_device_code
            || cuda_units.len() < 2
            || compiled.iter().any(CompiledUnit::fails_anyway)
        {
            return Ok(compiled);
        }

        tracing::debug!("device code is used across files, so they are compiled as one");
        let source = Unit::joined(&cuda_units, self.sources.entry);
        let unit = Unit::at(source.source.name.clone());
        let joined = self.compile_here(unit, Some(source), self.sources, &[])?;
        if joined.fails_anyway() {
            tracing::debug!("the files clash as one, so they get {SEPARATE_COMPILATION}");
            return self.compile_outermost(&[SEPARATE_COMPILATION.into()]);
        }
        compiled.retain(|each| !each.unit.is_cuda());
        compiled.push(joined);
        Ok(compiled)
    }

    /// Compiles `source` beside the staff's files and `sources`, and keeps nothing but the log.
    pub fn trial(self, source: TranslationUnit, sources: &Sources) -> Result<String, BuildError> {
        let unit = Unit::at(source.source.name.clone());
        match self.compile_here(unit, Some(source), sources, &[])?.product {
            Product::Fresh { finished, .. } => Ok(finished.log),
            Product::Cached(_) => Ok(String::new()),
        }
    }

    /// An `#include` may be in a comment or behind an `#if`. So the units that seem to be included
    /// wait until the compiler has said which of them it read.
    fn compile_outermost(self, flags: &[String]) -> Result<Vec<CompiledUnit<'a>>, BuildError> {
        let (mut waiting, outermost): (Vec<_>, Vec<_>) = Unit::all_of(self.sources)
            .into_iter()
            .partition(|unit| unit.may_be_included);
        let mut compiled = self.compile_side_by_side(outermost, flags)?;
        if compiled.iter().any(CompiledUnit::fails_anyway) {
            return Ok(compiled);
        }
        waiting.retain(|unit| !compiled.iter().any(|each| each.includes(unit)));
        compiled.extend(self.compile_side_by_side(waiting, flags)?);

        // Of two that include each other, the second stays.
        let mut index = 0;
        while let Some(each) = compiled.get(index) {
            if compiled.iter().any(|other| other.includes(&each.unit)) {
                compiled.remove(index);
            } else {
                index += 1;
            }
        }
        Ok(compiled)
    }

    fn compile_side_by_side(
        self,
        units: Vec<Unit<'a>>,
        flags: &[String],
    ) -> Result<Vec<CompiledUnit<'a>>, BuildError> {
        let thread_count = capacity::cores().min(units.len());
        let queue = Mutex::new(units.into_iter().enumerate());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || {
            let mut done = Vec::new();
            while let Some((index, unit)) = next() {
                done.push((index, self.compile(unit, flags)));
            }
            done
        };

        let mut in_order = BTreeMap::new();
        thread::scope(|scope| {
            let helpers: Vec<_> = (1..thread_count).map(|_| scope.spawn(work)).collect();
            in_order.extend(work());
            for helper in helpers {
                in_order.extend(
                    helper
                        .join()
                        .unwrap_or_else(|panic| panic::resume_unwind(panic)),
                );
            }
        });
        in_order.into_values().collect()
    }

    fn compile(self, unit: Unit<'a>, flags: &[String]) -> Result<CompiledUnit<'a>, BuildError> {
        let wrapper = unit.wrapper(self.sources.entry);
        if !unit.is_shared {
            return self.compile_here(unit, wrapper, self.sources, flags);
        }

        let key = hash::of(&[self.shared_key, &unit.path, &flags.join(" ")].map(str::as_bytes));
        // A class's submissions all need this object, which only the first of them should compile.
        let lock = lock_for(&key);
        let _turn = lock.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(object) = self.cache.get(&key, &unit.path) {
            match serde_json::from_str(&object.metadata) {
                Ok(facts) => {
                    let product = Product::Cached(object);
                    return Ok(CompiledUnit {
                        unit,
                        product,
                        facts,
                    });
                }
                Err(error) => tracing::debug!("another release cached {key}: {error}"),
            }
        }

        let no_sources = Sources::of_files(self.sources.entry, Vec::new());
        let mut compiled = self.compile_here(unit, wrapper, &no_sources, flags)?;
        if let Product::Fresh {
            directory,
            finished,
        } = &compiled.product
            && finished.succeeded()
        {
            let metadata = serde_json::to_string(&compiled.facts).or_cannot("describe a build")?;
            compiled.product = Product::Cached(directory.cache_object_with(&key, metadata)?);
        }
        Ok(compiled)
    }

    /// Compiles `unit`, or the `wrapper` in its place, in a new directory that holds `sources`.
    fn compile_here(
        self,
        unit: Unit<'a>,
        wrapper: Option<TranslationUnit>,
        sources: &Sources,
        flags: &[String],
    ) -> Result<CompiledUnit<'a>, BuildError> {
        let directory = BuildDirectory::new(self.cache, self.compiler)?;
        let mut all_flags = layout::write(sources, &directory)?;
        all_flags.extend_from_slice(flags);
        let mut source = &unit.path;
        if let Some(wrapper) = &wrapper {
            wrapper.write_into(directory.source_folder())?;
            source = &wrapper.source.name;
        }

        let mut finished = self.compile_installing_libraries(&directory, source, &all_flags)?;
        finished.log = layout::with_plain_paths(&finished.log, &directory);
        let read = directory.files_read()?;
        let says = |words: &&str| finished.log.contains(words);
        let facts = UnitFacts {
            read: read
                .iter()
                .filter_map(|path| layout::canonical_path(path))
                .collect(),
            needs_outside_device_code: [OUTSIDE_FUNCTION, OUTSIDE_VARIABLE].iter().any(says),
        };
        let product = Product::Fresh {
            directory,
            finished,
        };
        Ok(CompiledUnit {
            unit,
            product,
            facts,
        })
    }

    /// Only the preprocessor knows which headers a source needs. So a library is added to the
    /// toolkit when the compiler misses its header, and the source is then compiled again.
    fn compile_installing_libraries(
        self,
        directory: &BuildDirectory,
        source: &str,
        flags: &[String],
    ) -> Result<FinishedProcess, BuildError> {
        let mut installed = Vec::new();
        loop {
            let compiled = directory.compile_with(source, flags)?;
            if let Some(cuda) = &self.compiler.cuda
                && let Some(header) = log::missing_header(&compiled)
                && let Some(library) = libraries::with_header(header)
                && cuda.toolkit.is_pinned
                && !installed.contains(&library.name)
            {
                tracing::debug!("<{header}> is missing, so {} is needed", library.title);
                cuda.ensure_library(library)?;
                installed.push(library.name);
            } else {
                return Ok(compiled);
            }
        }
    }
}
