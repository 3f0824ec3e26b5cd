//! From a submission's sources to a shared library or a script's folder, outside the checkout and cached by content.

mod blame;
mod builder;
mod cache;
mod compiler;
mod confinement;
pub mod glue;
mod headers;
mod install;
mod interpreter;
mod interruption;
mod inventory;
mod libraries;
mod mentions;
mod messages;
mod python;
mod search_path;
mod site;
mod sources;
mod spelling;
mod stamp;
mod stand_in;
mod supervision;
mod symbols;
mod text;
mod text_file;
pub mod toolchain;
mod toolkit;
mod tools;
mod warnings;
mod watcher;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::thread;

use blame::{blame, require_success};
pub use builder::{Builder, LibraryBuilder, SanitizedLibrary, ScriptBuilder};
use cache::{Cache, Cached};
pub use compiler::{Compiler, Confinement, host_version};
pub use install::{Installer, VERSION as PINNED_TOOLKIT_VERSION};
pub use interpreter::{Interpreter, PythonSettings};
pub use interruption::is_interruption;
pub use mentions::included_files;
pub use python::Script;
pub use python::ScriptLog;
use serde::{Deserialize, Serialize};
use site::Site;
pub use sources::{Origin, Requirements, Sources};
use symbols::Symbols;
pub use text::decoded as decode_utf16;
pub use text_file::TextFile;
pub use toolchain::Toolchain;
pub use toolkit::Toolkit;
pub use tools::Tools;
pub use warnings::{CompilerWarning, WarningKind};
pub use watcher::{Watcher, WatcherKind};
pub use {
    BuiltLibrary as Built, Confinement as Bounds, PythonSettings as Python, Requirements as Needs,
    WatcherKind as Watching,
};

use crate::error::{IoContext, Result};
use crate::hash;
use crate::machine::process::FinishedProcess;
use crate::outcome::{Finding, Halt};

#[derive(Clone, Deserialize, Serialize)]
pub struct BuiltLibrary {
    /// In the cache.
    #[serde(skip)]
    pub path: PathBuf,
    /// The functions of C libraries that the source's code refers to.
    pub imports: Vec<String>,
    /// The compiler's warnings that could explain a wrong answer.
    pub warnings: Vec<CompilerWarning>,
    // TRANSITIONAL: use `warnings`.
    #[serde(skip)]
    pub doubts: Vec<Finding>,
}

pub fn build(sources: &Sources, compiler: &Compiler) -> Result<BuiltLibrary, Halt> {
    let cache = Cache::open()?;
    let entry = sources.entry;
    let caller = glue::caller(entry);
    let key = library_key(sources, compiler, &caller);
    // Another release of the runner may have written other facts.
    if let Some(cached) = cache.get(&key)
        && let Ok(built) = serde_json::from_str::<BuiltLibrary>(&cached.facts)
    {
        return Ok(BuiltLibrary {
            path: cached.path,
            doubts: doubts(&built.warnings),
            ..built
        });
    }
    for library in compiler.libraries_in_flags() {
        compiler.install(library)?;
    }

    // The generated header comes first, so that the student's own replaces it.
    let site = Site::new(&cache, compiler, &[(entry.header(), glue::header(entry))])?;
    sources.write_into(&site.sources)?;
    let instantiator = glue::instantiator(entry);
    let mut source = &entry.file;
    if let Some(files) = &instantiator {
        site.write(files)?;
        source = &files[0].0;
    }
    let (glue, compiled) = thread::scope(|scope| {
        let glue = scope.spawn(|| {
            if compiler.emulates {
                stand_in::runtime(&cache, compiler)?;
            }
            let glue = build_glue(&cache, compiler, &caller)?;
            // It is needed at the end, and costs no time while the source compiles.
            site.search_path().map(|_| glue)
        });
        let compiled = compile_with_libraries(&site, source);
        (
            glue.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            compiled,
        )
    });
    let glue = glue?;
    let compiled = compiled?;
    if !compiled.succeeded() {
        return Err(blame(&compiled, sources, &site, &[])?.into());
    }

    let symbols = Symbols::read(&site.path(Site::OBJECT))?;
    let glue_path = glue.path.clone();
    let mut objects = if compiler.emulates {
        stand_in::objects(&cache, compiler, &symbols)?
    } else {
        Vec::new()
    };
    objects.push(glue);
    let arguments = link_arguments(compiler, &symbols)?;
    let linked = site.link(&objects, &arguments)?;
    if !linked.succeeded() {
        if let Some(missing) = symbols.missing_entry(&Symbols::read(&glue_path)?, &entry.signature)
        {
            return Err(Finding {
                file: Some(sources.name_on_disk.clone()),
                ..missing
            }
            .into());
        }
        return Err(blame(&linked, sources, &site, &arguments)?.into());
    }

    let imports = symbols.c_imports().map(String::from).collect();
    let warnings = messages::warnings(&compiled, sources);
    let built = BuiltLibrary {
        path: PathBuf::new(),
        imports,
        doubts: doubts(&warnings),
        warnings,
    };
    let facts = serde_json::to_string(&built).or_cannot("describe a build")?;
    Ok(BuiltLibrary {
        path: site.keep(&key, Site::LIBRARY, objects, facts)?.path,
        ..built
    })
}

// TRANSITIONAL
fn doubts(warnings: &[CompilerWarning]) -> Vec<Finding> {
    use crate::verdict::Kind;
    warnings
        .iter()
        .map(|warning| {
            let kind = match warning.kind {
                WarningKind::Uninitialised => Kind::Uninitialised,
                WarningKind::Unused => Kind::WrongValues,
            };
            Finding::new(kind, &warning.message).at(Some(crate::lines::Place {
                file: warning.file.clone(),
                line: warning.line,
            }))
        })
        .collect()
}

/// Only the preprocessor knows which headers a source needs, so a library is installed when its header is missed.
fn compile_with_libraries(site: &Site, source: &str) -> Result<FinishedProcess> {
    let mut tried = Vec::new();
    loop {
        let compiled = site.compile(source)?;
        let missed = messages::missing_header(&compiled).and_then(libraries::with_header);
        match missed {
            Some(library)
                if site.compiler.can_install(library) && !tried.contains(&library.name) =>
            {
                site.compiler.install(library)?;
                tried.push(library.name);
            }
            _ => return Ok(compiled),
        }
    }
}

fn link_arguments(compiler: &Compiler, symbols: &Symbols) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    let Some(toolkit) = compiler.toolkit else {
        return Ok(arguments);
    };
    if !compiler.emulates {
        for library in symbols.libraries() {
            compiler.install(library)?;
            arguments.push(toolkit.link_argument(library)?);
        }
        if symbols.c_imports().any(|name| name == "nvrtcGetPTX") {
            arguments.extend(compiler.nvrtc_for_driver()?);
        }
        if symbols.calls_driver() {
            arguments.push(toolkit.driver_library());
        }
    }
    // That step is over a third of the link.
    if !symbols.needs_device_link() {
        arguments.push("--no-device-link".into());
    }
    Ok(arguments)
}

fn library_key(sources: &Sources, compiler: &Compiler, caller: &[(String, String)]) -> String {
    let glue_key = glue_key(compiler, caller);
    let source_hash = sources.hash();
    let mut parts = vec![glue_key.as_bytes(), source_hash.as_bytes()];
    if compiler.emulates {
        parts.extend(stand_in::texts().map(|text| text as &[u8]));
    }
    hash::of(&parts)
}

fn glue_key(compiler: &Compiler, files: &[(String, String)]) -> String {
    let compiler_key = compiler.key();
    let mut parts: Vec<_> = files.iter().map(|(_, text)| text.as_bytes()).collect();
    parts.push(compiler_key.as_bytes());
    hash::of(&parts)
}

/// The glue is known to be right, so it also shows whether the compiler and the flags work.
fn build_glue(cache: &Cache, compiler: &Compiler, files: &[(String, String)]) -> Result<Cached> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let key = glue_key(compiler, files);
    if let Some(object) = cache.get(&key) {
        return Ok(object);
    }
    let site = Site::new(cache, compiler, files)?;
    require_success(&site.compile(&files[0].0)?, compiler)?;
    site.keep(&key, Site::OBJECT, Vec::new(), String::new())
}

// TRANSITIONAL: use the names on the left.
pub use {PINNED_TOOLKIT_VERSION as INSTALLED_TOOLKIT, decode_utf16 as decoded};
