//! The scratch folder of one build.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::Compiler;
use super::blame::require_success;
use super::cache::{Cache, Cached, Inputs};
use super::search_path::SearchPath;
use crate::error::{IoContext, Result};
use crate::lines::SOURCE_FOLDER;
use crate::machine::folders::Scratch;
use crate::machine::process::FinishedProcess;

pub fn write_file(folder: &Path, name: impl AsRef<Path>, text: impl AsRef<[u8]>) -> Result<()> {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder)).or_cannot_write(&path)?;
    fs::write(&path, text).or_cannot_write(&path)
}

/// The sources lie in a folder of their own, and what is made from them lies above it.
pub struct Site<'a> {
    pub cache: &'a Cache,
    pub compiler: &'a Compiler<'a>,
    pub sources: PathBuf,
    began: SystemTime,
    _scratch: Scratch,
}

impl<'a> Site<'a> {
    pub const OBJECT: &'static str = "../source.o";
    pub const LIBRARY: &'static str = "../library.so";
    const RULE: &'static str = "../source.d";

    /// `files` are names and texts.
    pub fn new(
        cache: &'a Cache,
        compiler: &'a Compiler,
        files: &[(String, String)],
    ) -> Result<Self> {
        let scratch = cache.scratch()?;
        let sources = scratch.path().join(SOURCE_FOLDER);
        fs::create_dir(&sources).or_cannot_write(&sources)?;
        let site = Self {
            cache,
            compiler,
            sources,
            began: SystemTime::now(),
            _scratch: scratch,
        };
        site.write(files)?;
        Ok(site)
    }

    /// Another site with the same compiler, for one file of the runner's own.
    pub fn trial(&self, name: &str, text: &str) -> Result<Self> {
        Self::new(self.cache, self.compiler, &[(name.into(), text.into())])
    }

    pub fn write(&self, files: &[(String, String)]) -> Result<()> {
        files
            .iter()
            .try_for_each(|(name, text)| write_file(&self.sources, name, text))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.sources.join(name)
    }

    pub fn compile(&self, source: &str) -> Result<FinishedProcess> {
        self.compiler
            .compile(&self.sources, source, Self::OBJECT, Self::RULE)
    }

    /// Links what was compiled here with `others`, and with the libraries that `arguments` name.
    pub fn link(&self, others: &[Cached], arguments: &[String]) -> Result<FinishedProcess> {
        let mut objects = vec![Self::OBJECT.to_owned()];
        for (number, object) in others.iter().enumerate() {
            let name = format!("../glue{number}.o");
            fs::copy(&object.path, self.path(&name)).or_cannot_read(&object.path)?;
            objects.push(name);
        }
        self.compiler
            .link(&self.sources, &objects, arguments, Self::LIBRARY)
    }

    /// Each compiler is asked once in a run.
    pub fn search_path(&self) -> Result<SearchPath> {
        const EMPTY: &str = "runner_empty.cpp";
        static KNOWN: Mutex<BTreeMap<String, SearchPath>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let key = self.compiler.key();
        if let Some(search) = known.get(&key) {
            return Ok(search.clone());
        }
        let trial = self.trial(EMPTY, "")?;
        let compiled = self
            .compiler
            .compile_verbosely(&trial.sources, EMPTY, Self::OBJECT)?;
        require_success(&compiled, self.compiler)?;
        let search = SearchPath::parse(&compiled.log);
        known.insert(key, search.clone());
        Ok(search)
    }

    /// Puts the file `name` into the cache. `others` were linked into it.
    pub fn keep(
        &self,
        key: &str,
        name: &str,
        others: Vec<Cached>,
        facts: String,
    ) -> Result<Cached> {
        let mut inputs = self.inputs()?;
        for other in others {
            inputs.add(other.inputs);
        }
        self.cache
            .put(key, &self.path(name), inputs, facts, self.began)
    }

    fn inputs(&self) -> Result<Inputs> {
        self.search_path()?.inputs(
            &self.sources,
            &self.path(Self::RULE),
            &self.compiler.named_paths(),
        )
    }
}
