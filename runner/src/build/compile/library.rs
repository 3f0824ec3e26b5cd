//! The steps from a submission's sources to a shared library in the cache.

use std::path::PathBuf;
use std::{panic, thread};

use serde::{Deserialize, Serialize};

use super::blame::blame;
use super::compiler::Compiler;
use super::directory::BuildDirectory;
use super::error::BuildError;
use super::{own_code, shim};
use crate::build::cache::{BuildCache, CachedFile};
use crate::build::diagnosis::warnings::{self, CompilerWarning};
use crate::build::diagnosis::{log, missing_entry};
use crate::build::glue::{self, TranslationUnit};
use crate::build::sources::Sources;
use crate::build::symbols::Symbols;
use crate::build::toolkit::libraries;
use crate::error::{IoContext, Result};
use crate::hash;
use crate::machine::process::FinishedProcess;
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
}

/// Builds `sources` into a shared library, unless the cache has it.
pub fn build_library(sources: &Sources, compiler: &Compiler) -> Result<BuiltLibrary, Halt> {
    // The emulator times nothing, so it needs no warm-up.
    let caller = if compiler.links_shim() {
        glue::host_caller(sources.entry)
    } else {
        glue::caller(sources.entry)
    };
    let build = LibraryBuild {
        sources,
        compiler,
        cache: BuildCache::open()?,
        caller,
    };
    let key = build.key();
    match build.find_in_cache(&key) {
        Some(library) => Ok(library),
        None => build.run(&key),
    }
}

/// The build of one submission.
struct LibraryBuild<'a> {
    sources: &'a Sources<'a>,
    compiler: &'a Compiler<'a>,
    cache: BuildCache,
    /// The glue that calls the submission's entry point.
    caller: TranslationUnit,
}

/// The objects of the runner's own that a library needs, whatever its source calls.
struct GlueObjects {
    caller: CachedFile,
    /// Only a build for the emulator has this.
    shim_runtime: Option<CachedFile>,
}

impl LibraryBuild<'_> {
    fn key(&self) -> String {
        let caller_key = own_code::key_of(&self.caller, self.compiler);
        let source_hash = self.sources.hash();
        let shim_files = if self.compiler.links_shim() {
            shim::all_files()
        } else {
            Vec::new()
        };

        let mut parts = vec![caller_key.as_bytes(), source_hash.as_bytes()];
        parts.extend(shim_files.iter().map(|file| file.text.as_bytes()));
        hash::of(&parts)
    }

    fn find_in_cache(&self, key: &str) -> Option<BuiltLibrary> {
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

    fn run(&self, key: &str) -> Result<BuiltLibrary, Halt> {
        if let Some(cuda) = &self.compiler.cuda {
            for library in self.compiler.libraries_in_flags() {
                cuda.ensure_library(library)?;
            }
        }
        let directory = BuildDirectory::new(&self.cache, self.compiler)?;
        let source_name = self.write_sources(&directory)?;

        let (glue, compiled) = thread::scope(|scope| {
            let glue = scope.spawn(|| self.build_glue(&directory));
            let compiled = self.compile_installing_libraries(&directory, &source_name);
            let glue = glue
                .join()
                .unwrap_or_else(|panic| panic::resume_unwind(panic));
            (glue, compiled)
        });
        // The glue is judged first, since a compiler that fails on it says nothing of the source.
        let glue = glue?;
        let compiled = compiled?;
        if !compiled.succeeded() {
            self.require_language_compiles()?;
            return Err(blame(&compiled, self.sources, &directory, &[])?.into());
        }

        let symbols = Symbols::read(&directory.object())?;
        let other_objects = self.link(&directory, &symbols, glue)?;

        let mut library = BuiltLibrary {
            path: PathBuf::new(),
            imports: symbols.c_imports().map(String::from).collect(),
            warnings: warnings::find(&compiled.log, self.sources),
        };
        let metadata = serde_json::to_string(&library).or_cannot("describe a build")?;
        library.path = directory.cache_library(key, other_objects, metadata)?.path;
        Ok(library)
    }

    /// Fills the build directory, and returns the name of the file to compile.
    fn write_sources(&self, directory: &BuildDirectory) -> Result<String> {
        let entry = self.sources.entry;
        let folder = directory.source_folder();
        // The generated header comes first, so that the student's own replaces it.
        glue::task_header(entry).write_into(folder)?;
        if let Some(header) = glue::function_header(entry) {
            header.write_into(folder)?;
        }
        self.sources.write_into(folder)?;

        let Some(instantiator) = glue::instantiator(entry) else {
            return Ok(entry.file.clone());
        };
        instantiator.write_into(folder)?;
        Ok(instantiator.source.name)
    }

    /// This runs while the source compiles.
    fn build_glue(&self, directory: &BuildDirectory) -> Result<GlueObjects, BuildError> {
        let shim_runtime = if self.compiler.links_shim() {
            Some(shim::runtime_object(self.compiler, &self.cache)?)
        } else {
            None
        };
        let caller = own_code::build_own_object(&self.caller, self.compiler, &self.cache)?;
        // The search path is needed at the end, and asking for it now costs no time.
        directory.search_path()?;
        Ok(GlueObjects {
            caller,
            shim_runtime,
        })
    }

    /// Fails if the compiler refuses even the runner's own code in the source's language. Glue that
    /// was compiled as plain C++ shows nothing of nvcc's own tools.
    fn require_language_compiles(&self) -> Result<(), BuildError> {
        let caller = glue::caller(self.sources.entry);
        own_code::build_own_object(&caller, self.compiler, &self.cache)?;
        Ok(())
    }

    /// Only the preprocessor knows which headers a source needs. So a library is added to the
    /// toolkit when the compiler misses its header, and the source is then compiled again.
    fn compile_installing_libraries(
        &self,
        directory: &BuildDirectory,
        source_name: &str,
    ) -> Result<FinishedProcess, BuildError> {
        let mut installed = Vec::new();
        loop {
            let compiled = directory.compile(source_name)?;
            if let Some(cuda) = &self.compiler.cuda
                && let Some(header) = log::missing_header(&compiled)
                && let Some(library) = libraries::with_header(header)
                && cuda.can_install(library)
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

    /// Links the source's object, which has these `symbols`. Returns the other objects of the link.
    fn link(
        &self,
        directory: &BuildDirectory,
        symbols: &Symbols,
        glue: GlueObjects,
    ) -> Result<Vec<CachedFile>, Halt> {
        let caller_path = glue.caller.path.clone();
        let mut objects = match glue.shim_runtime {
            Some(runtime) => shim::objects_for(symbols, runtime, self.compiler, &self.cache)?,
            None => Vec::new(),
        };
        objects.push(glue.caller);
        let arguments = match &self.compiler.cuda {
            Some(cuda) => cuda.link_arguments(symbols)?,
            None => Vec::new(),
        };

        let linked = directory.link(&objects, &arguments)?;
        if linked.succeeded() {
            return Ok(objects);
        }

        let caller_symbols = Symbols::read(&caller_path)?;
        let signature = &self.sources.entry.signature;
        if let Some(fault) = missing_entry::diagnose(symbols, &caller_symbols, signature) {
            let mut finding = Finding::of(fault);
            finding.file = Some(self.sources.name_on_disk.clone());
            return Err(finding.into());
        }
        Err(blame(&linked, self.sources, directory, &arguments)?.into())
    }
}
