//! The steps from a submission's sources to a shared library in the cache.

use std::collections::BTreeMap;
use std::panic;
use std::path::PathBuf;
use std::thread::{self, ScopedJoinHandle};

use serde::{Deserialize, Serialize};

use super::blame::blame;
use super::compiler::Compiler;
use super::directory::BuildDirectory;
use super::error::BuildError;
use super::objects::Objects;
use super::units::{CompiledUnit, UnitCompiler};
use super::{layout, own_code, shim, staff_blame};
use crate::build::cache::{BuildCache, CachedFile};
use crate::build::diagnosis::missing_entry;
use crate::build::diagnosis::spills;
use crate::build::diagnosis::warnings::{self, CompilerWarning};
use crate::build::glue::{self, TranslationUnit};
use crate::build::sources::Sources;
use crate::build::symbols::Symbols;
use crate::error::{IoContext, Result};
use crate::hash;
use crate::outcome::faults::build::BuildFault;
use crate::outcome::{Finding, Halt};

/// A submission's shared library, and what its build showed. All but the path is stored with the
/// library as the cache's metadata.
#[derive(Clone, Deserialize, Serialize)]
pub struct BuiltLibrary {
    /// Where the library is, in the cache.
    #[serde(skip)]
    pub path: PathBuf,
    /// The functions of C libraries that the source's code refers to.
    pub imports: Vec<String>,
    /// The compiler's warnings that could explain a wrong answer.
    pub warnings: Vec<CompilerWarning>,
    /// The bytes that each kernel spills, by its mangled name, if the build was asked for them.
    #[serde(default)]
    pub spills: BTreeMap<String, u64>,
}

/// Builds `sources` into a shared library, unless the cache has it.
pub fn build_library(sources: &Sources, compiler: &Compiler) -> Result<BuiltLibrary, Halt> {
    let build = LibraryBuild::new(sources, compiler)?;
    let key = build.key();
    match build.find_in_cache(&key) {
        Some(library) => Ok(library),
        None => build.run(&key),
    }
}

/// What `thread` returns. If it panics, so does the caller.
pub(super) fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    let ended = thread.join();
    ended.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// The build of one submission.
pub(super) struct LibraryBuild<'a> {
    sources: &'a Sources<'a>,
    compiler: &'a Compiler<'a>,
    cache: BuildCache,
    /// The glue that calls the submission's entry point.
    caller: TranslationUnit,
}

/// The objects of the runner's own that a library needs, whatever its source calls.
pub(super) struct GlueObjects {
    caller: CachedFile,
    /// Only a build for the emulator has this.
    shim_runtime: Option<CachedFile>,
}

impl<'a> LibraryBuild<'a> {
    pub fn new(sources: &'a Sources<'a>, compiler: &'a Compiler<'a>) -> Result<Self> {
        // Neither the emulator nor a program is timed, so they need no warm-up.
        let caller = if compiler.links_shim() || sources.entry.is_program() {
            glue::host_caller(sources.entry)
        } else {
            glue::caller(sources.entry)
        };
        Ok(Self {
            sources,
            compiler,
            cache: BuildCache::open()?,
            caller,
        })
    }

    /// A hash of all that the builds of a class's submissions have in common.
    pub fn shared_key(&self) -> String {
        let entry = self.sources.entry;
        let mut parts = vec![own_code::key_of(&self.caller, self.compiler)];
        if entry.files.selection().next().is_none() {
            return parts.concat();
        }
        parts.extend(entry.files.selection());
        parts.push(entry.file.clone());
        parts.push(entry.files.adapter.is_some().to_string());
        parts.push(glue::main_header().text);
        hash::of(&Vec::from_iter(parts.iter().map(String::as_bytes)))
    }

    pub fn key(&self) -> String {
        let shared_key = self.shared_key();
        let source_hash = self.sources.hash();
        let shim_files = if self.compiler.links_shim() {
            shim::all_files()
        } else {
            Vec::new()
        };

        let mut parts = vec![shared_key.as_bytes(), source_hash.as_bytes()];
        parts.extend(shim_files.iter().map(|file| file.text.as_bytes()));
        // A program's files do not say which of them are compiled, or how.
        if self.sources.entry.is_program() {
            let further = self.sources.further.iter();
            parts.push(self.sources.entry.file.as_bytes());
            parts.extend(further.map(|path| path.as_os_str().as_encoded_bytes()));
            parts.extend(self.sources.preprocessor_flags.iter().map(String::as_bytes));
        }
        hash::of(&parts)
    }

    pub fn find_in_cache(&self, key: &str) -> Option<BuiltLibrary> {
        let cached = self.cache.get(key, &self.sources.name_on_disk)?;
        match serde_json::from_str(&cached.metadata) {
            Ok(library) => Some(BuiltLibrary {
                path: cached.path,
                ..library
            }),
            Err(error) => {
                tracing::debug!("building {key} again, as another release cached it: {error}");
                None
            }
        }
    }

    /// Adds to the toolkit the libraries that the course's flags ask for.
    pub fn ensure_libraries(&self) -> Result<()> {
        if let Some(cuda) = &self.compiler.cuda {
            for library in self.compiler.libraries_in_flags() {
                cuda.ensure_library(library)?;
            }
        }
        Ok(())
    }

    /// What compiles the sources. It takes what [`Self::shared_key`] gives.
    pub fn units<'u>(&'u self, shared_key: &'u str) -> UnitCompiler<'u> {
        UnitCompiler {
            sources: self.sources,
            compiler: self.compiler,
            cache: &self.cache,
            shared_key,
        }
    }

    fn run(&self, key: &str) -> Result<BuiltLibrary, Halt> {
        self.ensure_libraries()?;
        let shared_key = self.shared_key();
        let units = self.units(&shared_key);
        let (glue, compiled) = thread::scope(|scope| {
            let glue = scope.spawn(|| self.build_glue());
            let compiled = units.compile_all();
            (joined(glue), compiled)
        });
        // The glue is judged first, since a compiler that fails on it says nothing of the source.
        let glue = glue?;
        let compiled = compiled?;
        self.require_compiled(&compiled, units)?;

        self.link_into_cache(&Objects::of(&compiled)?, glue, key)
    }

    /// Links the `objects` with their `glue`, and keeps the library in the cache under `key`.
    pub fn link_into_cache(
        &self,
        objects: &Objects,
        glue: GlueObjects,
        key: &str,
    ) -> Result<BuiltLibrary, Halt> {
        let other_objects = self.link(objects, glue)?;

        let symbols = objects.symbols(|unit| !unit.is_shared);
        let mut library = BuiltLibrary {
            path: PathBuf::new(),
            imports: symbols.c_imports().map(String::from).collect(),
            warnings: warnings::find(&objects.log, self.sources),
            spills: spills::find(&objects.log),
        };
        let metadata = serde_json::to_string(&library).or_cannot("describe a build")?;
        library.path = objects
            .directory
            .cache_library(key, other_objects, metadata)?
            .path;
        Ok(library)
    }

    /// This runs while the source compiles.
    pub fn build_glue(&self) -> Result<GlueObjects, BuildError> {
        let (compiler, cache) = (self.compiler, &self.cache);
        thread::scope(|scope| {
            let mut shim_runtime = None;
            if compiler.links_shim() {
                shim_runtime = Some(scope.spawn(|| shim::runtime_object(compiler, cache)));
                scope.spawn(|| shim::build_libraries_ahead(self.sources, compiler, cache));
            }
            let caller = own_code::build_own_object(&self.caller, compiler, cache)?;
            self.learn_search_path()?;
            Ok(GlueObjects {
                caller,
                shim_runtime: shim_runtime.map(joined).transpose()?,
            })
        })
    }

    /// The search path is needed at the end, and asking for it while the source compiles costs no
    /// time.
    pub fn learn_search_path(&self) -> Result<(), BuildError> {
        BuildDirectory::new(&self.cache, self.compiler)?.search_path()?;
        Ok(())
    }

    /// Fails if the compiler refuses even the runner's own code in the source's language. Glue that
    /// was compiled as plain C++ shows nothing of nvcc's own tools.
    fn require_language_compiles(&self) -> Result<(), BuildError> {
        let caller = glue::caller(self.sources.entry);
        own_code::build_own_object(&caller, self.compiler, &self.cache)?;
        Ok(())
    }

    /// Fails if the compiler refused one of the `compiled` units.
    fn require_compiled(&self, compiled: &[CompiledUnit], units: UnitCompiler) -> Result<(), Halt> {
        // A unit that only lacks device code may have failed because another did.
        let cause = compiled.iter().find(|each| each.fails_anyway());
        let mut suspects = cause.into_iter().chain(compiled);
        let Some((directory, failed)) = suspects.find_map(CompiledUnit::failure) else {
            return Ok(());
        };
        self.require_language_compiles()?;
        // This rules out the machine, which must come before the staff are blamed.
        let finding = blame(failed, self.sources, directory, &[])?;
        if let Some(cause) = cause {
            staff_blame::require_sound_code(&cause.unit, failed, units)?;
        }
        Err(finding.into())
    }

    /// Links the `objects`. Returns those that the link took from outside their directory.
    fn link(&self, objects: &Objects, glue: GlueObjects) -> Result<Vec<CachedFile>, Halt> {
        let symbols = objects.symbols(|_| true);
        if self.sources.entry.is_program() && !symbols.defines("main") {
            return Err(Finding::of(BuildFault::NoMain).into());
        }

        let caller_path = glue.caller.path.clone();
        let mut others = objects.others.clone();
        if let Some(runtime) = glue.shim_runtime {
            others.extend(shim::objects_for(
                &symbols,
                runtime,
                self.compiler,
                &self.cache,
            )?);
        }
        others.push(glue.caller);
        let arguments = match &self.compiler.cuda {
            Some(cuda) => cuda.link_arguments(&symbols)?,
            None => Vec::new(),
        };

        let mut linked = objects
            .directory
            .link_by(self.compiler, &others, &arguments)?;
        if linked.succeeded() {
            return Ok(others);
        }
        for directory in &objects.all_directories {
            linked.log = layout::with_plain_paths(&linked.log, directory);
        }

        let caller_symbols = Symbols::read(&caller_path)?;
        if let Some(fault) = self.missing_function(objects, &caller_symbols, &linked.log)? {
            let mut finding = Finding::of(fault);
            finding.file = Some(self.sources.name_on_disk.clone());
            return Err(finding.into());
        }
        Err(blame(&linked, self.sources, objects.directory, &arguments)?.into())
    }

    /// The function that the student lacks, if that is why a link failed with `log`. It is an error
    /// if the staff's code is why.
    fn missing_function(
        &self,
        objects: &Objects,
        caller: &Symbols,
        log: &str,
    ) -> Result<Option<BuildFault>> {
        let signature = &self.sources.entry.signature;
        let all = objects.symbols(|_| true);
        let undefined_entry = missing_entry::undefined_entry(&all, caller, signature);
        staff_blame::require_sound_link(&objects.shared(), undefined_entry, log, self.sources)?;

        let students = objects.symbols(|unit| !unit.is_shared);
        if undefined_entry.is_some() {
            return Ok(missing_entry::diagnose(&students, caller, signature));
        }
        let mut staffs = objects.symbols(|unit| unit.staff_file.is_some());
        staffs
            .undefined
            .retain(|symbol| all.undefined.contains(symbol));
        let mut unasked = students;
        // What the staff's code calls and finds is no misspelling of what it does not find.
        let called = objects.symbols(|unit| unit.is_shared).undefined;
        unasked
            .functions
            .retain(|symbol| !called.contains(symbol) && !caller.undefined.contains(symbol));
        Ok(missing_entry::diagnose_for_staff(&unasked, &staffs, log))
    }
}
