//! From a submission's sources to a shared library, outside the checkout and cached by content.

mod cache;
mod compiler;
pub mod glue;
mod install;
mod messages;
mod sources;
mod symbols;
mod toolkit;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::thread;

use cache::Cache;
pub use compiler::{Compiler, host_version};
pub use install::VERSION as INSTALLED_TOOLKIT;
pub use sources::{Origin, Sources};
use symbols::Symbols;
pub use toolkit::Toolkit;

use crate::error::{Error, IoContext, Result};
use crate::machine::folders;
use crate::machine::process::Finished;
use crate::outcome::Halt;
use crate::spec::Entry;

/// A scratch folder with the sources in `src/`, and what is made from them above it.
struct Site<'a> {
    compiler: &'a Compiler<'a>,
    sources: PathBuf,
    _scratch: tempfile::TempDir,
}

impl<'a> Site<'a> {
    const OBJECT: &'static str = "../source.o";
    const RULE: &'static str = "../source.d";
    const GLUE: &'static str = "../glue.o";
    const LIBRARY: &'static str = "../library.so";

    fn new<'f>(
        cache: &Cache,
        compiler: &'a Compiler,
        files: impl Iterator<Item = (&'f Path, &'f [u8])>,
    ) -> Result<Self> {
        let scratch = cache.scratch()?;
        let sources = scratch.path().join("src");
        for (name, text) in files {
            let path = sources.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&sources))
                .and_then(|()| fs::write(&path, text))
                .or_cannot_write(&path)?;
        }
        Ok(Self { compiler, sources, _scratch: scratch })
    }

    fn compile(&self, source: &str) -> Result<Finished> {
        self.compiler.compile(&self.sources, source, Self::OBJECT, Self::RULE)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.sources.join(name)
    }

    fn keep(&self, cache: &Cache, key: &str, name: &str) -> Result<PathBuf> {
        let toolkit = self.compiler.toolkit.map(|toolkit| toolkit.root.as_path());
        cache.put(key, &self.path(name), &cache::outside_headers(&self.path(Self::RULE), toolkit))
    }
}

/// Returns the library's path in the cache.
pub fn build(sources: &Sources, compiler: &Compiler) -> Result<PathBuf, Halt> {
    let (cache, entry) = (Cache::open()?, sources.entry);
    let glue_files = glue::files(entry);
    let glue_key = folders::key(&[compiler.key().as_bytes(), glue_files[0].1.as_bytes(), glue_files[1].1.as_bytes()]);
    let key = folders::key(&[glue_key.as_bytes(), sources.hash().as_bytes()]);
    if let Some(library) = cache.get(&key) {
        return Ok(library);
    }

    // The generated header comes first, so that the student's own replaces it.
    let (header_name, header) = (entry.header(), glue::header(entry));
    let own = sources.files.iter().map(|(name, text)| (name.as_path(), text.as_slice()));
    let site = Site::new(&cache, compiler, [(Path::new(&header_name), header.as_bytes())].into_iter().chain(own))?;
    let (glue, compiled) = thread::scope(|scope| {
        let glue = scope.spawn(|| build_glue(&cache, &glue_key, compiler, entry));
        let compiled = site.compile(&entry.file);
        (glue.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), compiled)
    });
    let (glue, compiled) = (glue?, compiled?);
    if !compiled.succeeded() {
        return Err(messages::compile_error(&compiled, sources).into());
    }

    let symbols = Symbols::read(&site.path(Site::OBJECT))?;
    let libraries = compiler.toolkit.map(|toolkit| symbols.libraries(toolkit)).transpose()?.unwrap_or_default();
    fs::copy(&glue, site.path(Site::GLUE)).or_cannot_read(&glue)?;
    let linked = compiler.link(&site.sources, &[Site::OBJECT, Site::GLUE], &libraries, Site::LIBRARY)?;
    if linked.succeeded() {
        return Ok(site.keep(&cache, &key, Site::LIBRARY)?);
    }
    if let Some(missing) = symbols.missing_entry(&Symbols::read(&glue)?, &entry.signature) {
        return Err(crate::outcome::Finding { file: Some(sources.name_on_disk.clone()), ..missing }.into());
    }
    let finding = messages::compile_error(&linked, sources);
    // The runner and the course choose the libraries, so one that is absent is not the student's fault.
    if finding.message.starts_with("cannot find -l") {
        return Err(Error::machine(
            format!("the linker {}", finding.message),
            "install that library, or check the course's flags",
        )
        .into());
    }
    Err(finding.into())
}

/// The glue is known to be right, so it also shows whether the compiler and the flags work.
fn build_glue(cache: &Cache, key: &str, compiler: &Compiler, entry: &Entry) -> Result<PathBuf> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(object) = cache.get(key) {
        return Ok(object);
    }
    let files = glue::files(entry);
    let site = Site::new(cache, compiler, files.iter().map(|(name, text)| (Path::new(name), text.as_bytes())))?;
    let compiled = site.compile(files[0].0)?;
    if compiled.succeeded() {
        return site.keep(cache, key, Site::OBJECT);
    }
    let reason = compiled
        .log
        .lines()
        .find(|line| line.contains("error") || line.contains("fatal"))
        .or(compiled.log.lines().next());
    Err(Error::machine(
        format!("the compiler fails on the runner's own code: {}", reason.unwrap_or("it gave no reason")),
        "check the flags in course.toml and the spec, then run `runner doctor`",
    ))
}
