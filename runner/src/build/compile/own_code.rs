//! Builds code of the runner's own, or takes it from the cache.
//!
//! That code is known to be right, so building it also shows whether the compiler and the course's
//! flags work.

use std::path::PathBuf;
use std::sync::PoisonError;

use super::compiler::Compiler;
use super::directory::BuildDirectory;
use super::error::BuildError;
use super::locks::lock_for;
use super::setup_errors::require_success;
use crate::build::cache::{BuildCache, CachedFile};
use crate::build::glue::TranslationUnit;
use crate::hash;

/// The cache's key for what `compiler` makes of `unit`.
pub fn key_of(unit: &TranslationUnit, compiler: &Compiler) -> String {
    let compiler_key = compiler.key();
    let mut parts: Vec<_> = unit.files().map(|file| file.text.as_bytes()).collect();
    // The source's extension decides its language.
    parts.push(unit.source.name.as_bytes());
    parts.push(compiler_key.as_bytes());
    hash::of(&parts)
}

/// Compiles `unit` into an object.
pub fn build_own_object(
    unit: &TranslationUnit,
    compiler: &Compiler,
    cache: &BuildCache,
) -> Result<CachedFile, BuildError> {
    let key = key_of(unit, compiler);
    let lock = lock_for(&key);
    let _turn = lock.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(object) = cache.get(&key, &unit.source.name) {
        return Ok(object);
    }
    compile(unit, compiler, cache)?.cache_object(&key)
}

/// Compiles `unit` and links it with `others` into a shared library. Returns the library's path.
pub fn build_own_library(
    unit: &TranslationUnit,
    others: &[TranslationUnit],
    compiler: &Compiler,
) -> Result<PathBuf, BuildError> {
    let cache = BuildCache::open()?;
    let keys = Vec::from_iter(others.iter().chain([unit]).map(|it| key_of(it, compiler)));
    let key = keys.join("-") + "-linked";
    let lock = lock_for(&key);
    let _turn = lock.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(library) = cache.get(&key, &unit.source.name) {
        return Ok(library.path);
    }
    let directory = compile(unit, compiler, &cache)?;
    let mut objects = Vec::new();
    for other in others {
        objects.push(build_own_object(other, compiler, &cache)?);
    }
    require_success(&directory.link(&objects, &[])?, compiler)?;
    let library = directory.cache_library(&key, Vec::new(), String::new())?;
    Ok(library.path)
}

fn compile<'a>(
    unit: &TranslationUnit,
    compiler: &'a Compiler,
    cache: &'a BuildCache,
) -> Result<BuildDirectory<'a>, BuildError> {
    let directory = BuildDirectory::new(cache, compiler)?;
    unit.write_into(directory.source_folder())?;
    require_success(&directory.compile(&unit.source.name)?, compiler)?;
    Ok(directory)
}
