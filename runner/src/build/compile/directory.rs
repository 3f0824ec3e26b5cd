//! The build directory: a scratch folder in which one source is compiled and linked.
//!
//! The sources lie in a subfolder, where the compiler runs, and what is made from them lies above
//! it. Commands name all of them by relative paths, so messages and objects hold none of this
//! machine's.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::compiler::Compiler;
use super::error::BuildError;
use super::locks::lock_for;
use super::setup_errors::require_success;
use crate::build::cache::{
    BuildCache, BuildInputs, BuiltFile, CachedFile, CompilerSearchPath, prerequisites,
};
use crate::build::glue::TranslationUnit;
use crate::error::{IoContext, Result};
use crate::lines::SOURCE_FOLDER;
use crate::machine::folders::{self, Scratch};
use crate::machine::process::FinishedProcess;

const OBJECT: &str = "../source.o";
const MAKE_RULE: &str = "../source.d";
const LIBRARY: &str = "../library.so";

/// A scratch folder in which one source is compiled and linked. It is removed when this is dropped.
pub struct BuildDirectory<'a> {
    /// The compiler that runs here.
    pub compiler: &'a Compiler<'a>,
    cache: &'a BuildCache,
    source_folder: PathBuf,
    began: SystemTime,
    _scratch: Scratch,
}

impl<'a> BuildDirectory<'a> {
    /// An empty build directory, from which files can be put into `cache`.
    pub fn new(cache: &'a BuildCache, compiler: &'a Compiler) -> Result<Self> {
        let scratch = cache.scratch()?;
        let source_folder = scratch.path().join(SOURCE_FOLDER);
        fs::create_dir(&source_folder).or_cannot_write(&source_folder)?;
        Ok(Self {
            compiler,
            cache,
            source_folder,
            began: SystemTime::now(),
            _scratch: scratch,
        })
    }

    /// Another build directory with the same compiler, which holds only `unit`.
    pub fn sibling_with(&self, unit: &TranslationUnit) -> Result<Self> {
        let sibling = Self::new(self.cache, self.compiler)?;
        unit.write_into(sibling.source_folder())?;
        Ok(sibling)
    }

    /// Where the source and its headers are to be written.
    pub fn source_folder(&self) -> &Path {
        &self.source_folder
    }

    /// Where [`BuildDirectory::compile`] leaves its object.
    pub fn object(&self) -> PathBuf {
        self.source_folder.join(OBJECT)
    }

    /// Compiles the file called `source` in the source folder.
    pub fn compile(&self, source: &str) -> Result<FinishedProcess, BuildError> {
        self.compile_with(source, &[])
    }

    /// Compiles the file called `source`, with these `flags` beside the compiler's own.
    pub fn compile_with(
        &self,
        source: &str,
        flags: &[String],
    ) -> Result<FinishedProcess, BuildError> {
        let mut command = self.compiler.compile_command(source, OBJECT, MAKE_RULE);
        command.args(flags);
        self.compiler.run(command, &self.source_folder)
    }

    /// The files that the compiler read, by their paths from the source folder. There are none if
    /// it failed before it had listed them.
    pub fn files_read(&self) -> Result<Vec<PathBuf>> {
        let path = self.source_folder.join(MAKE_RULE);
        let rule = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            read => read.or_cannot_read(&path)?,
        };
        Ok(prerequisites(&String::from_utf8_lossy(&rule)))
    }

    /// The object that was compiled here, for a link in another directory while this one lives.
    pub fn uncached_object(&self) -> Result<CachedFile, BuildError> {
        let built = self.built_file(OBJECT)?;
        Ok(CachedFile {
            path: built.path,
            inputs: built.inputs,
            metadata: built.metadata,
        })
    }

    /// Links what was compiled here with `other_objects`, and with the libraries that `arguments`
    /// name.
    pub fn link(
        &self,
        other_objects: &[CachedFile],
        arguments: &[String],
    ) -> Result<FinishedProcess, BuildError> {
        self.link_by(self.compiler, other_objects, arguments)
    }

    /// Does what [`Self::link`] does, with the flags of `linker`.
    pub fn link_by(
        &self,
        linker: &Compiler,
        other_objects: &[CachedFile],
        arguments: &[String],
    ) -> Result<FinishedProcess, BuildError> {
        // The library of an earlier link shares its file with the cache.
        folders::remove_if_there(&self.source_folder.join(LIBRARY))?;
        let mut objects = vec![OBJECT.to_owned()];
        // The sandbox cannot read the cache, so it gets copies.
        for (number, object) in other_objects.iter().enumerate() {
            let copy = format!("../glue{number}.o");
            fs::copy(&object.path, self.source_folder.join(&copy)).or_cannot_read(&object.path)?;
            objects.push(copy);
        }
        let command = linker.link_command(&objects, arguments, LIBRARY);
        linker.run(command, &self.source_folder)
    }

    /// The folders that the compiler searches. Each compiler is asked once in a run.
    pub fn search_path(&self) -> Result<CompilerSearchPath, BuildError> {
        static KNOWN: Mutex<BTreeMap<String, CompilerSearchPath>> = Mutex::new(BTreeMap::new());
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let key = self.compiler.key();
        let lock = lock_for(&key);
        let _turn = lock.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(search) = known().get(&key) {
            return Ok(search.clone());
        }

        let empty = TranslationUnit::alone("runner_empty.cpp", "");
        let sibling = self.sibling_with(&empty)?;
        let command = self.compiler.verbose_command(&empty.source.name, OBJECT);
        let compiled = self.compiler.run(command, sibling.source_folder())?;
        require_success(&compiled, self.compiler)?;

        let search = CompilerSearchPath::parse(&compiled.log);
        known().insert(key, search.clone());
        Ok(search)
    }

    /// Puts the object that was compiled here into the cache.
    pub fn cache_object(&self, key: &str) -> Result<CachedFile, BuildError> {
        self.cache_object_with(key, String::new())
    }

    /// Puts the object that was compiled here into the cache, with `metadata`.
    pub fn cache_object_with(&self, key: &str, metadata: String) -> Result<CachedFile, BuildError> {
        let mut built = self.built_file(OBJECT)?;
        built.metadata = metadata;
        Ok(self.cache.put(key, built)?)
    }

    /// Puts the library that was linked here, with `other_objects`, into the cache.
    pub fn cache_library(
        &self,
        key: &str,
        other_objects: Vec<CachedFile>,
        metadata: String,
    ) -> Result<CachedFile, BuildError> {
        let mut built = self.built_file(LIBRARY)?;
        built.metadata = metadata;
        for object in other_objects {
            built.inputs.merge(object.inputs);
        }
        Ok(self.cache.put(key, built)?)
    }

    fn built_file(&self, name: &str) -> Result<BuiltFile, BuildError> {
        let inputs = BuildInputs::of_build(
            &self.source_folder,
            &self.source_folder.join(MAKE_RULE),
            &self.search_path()?,
            &self.compiler.named_paths(),
        )?;
        Ok(BuiltFile {
            path: self.source_folder.join(name),
            inputs,
            metadata: String::new(),
            began: self.began,
        })
    }
}
