//! The questions that the rest of the runner asks of a language.

use std::path::PathBuf;

use super::starter;
use crate::array::ElementType;
use crate::backend::Backend;
use crate::build::builder::Builder;
use crate::build::confinement::Confinement;
use crate::build::sources::Sources;
use crate::build::text_file::TextFile;
use crate::build::tools::Tools;
use crate::error::Result;
use crate::spec::{EntryPoint, Rule, Task};

/// How submissions in one language are started, built, run and checked.
///
/// The provided methods give the answers for a language that is compiled ahead of time.
pub trait Toolchain: Sync {
    /// The language's name for people, such as "C++".
    fn name(&self) -> &'static str;

    /// Finds the tools for one submission, and returns what builds it with them.
    fn builder<'a>(&self, tools: &'a Tools, request: BuildRequest) -> Result<Builder<'a>>;

    /// The source that a student starts from. It builds, and computes nothing.
    fn starter_source(&self, task: &Task, entry: &EntryPoint) -> String;

    /// The files that a student gets beside the starter source.
    fn starter_headers(&self, entry: &EntryPoint) -> Vec<TextFile>;

    /// The starter source, and then the files that go with it.
    fn starter_files(&self, task: &Task, entry: &EntryPoint) -> Vec<TextFile> {
        let source = TextFile::new(&entry.file, self.starter_source(task, entry));
        starter::with_staff_files(entry, source, self.starter_headers(entry))
    }

    /// A right solution to the trial task, under the name of one of that task's entries.
    fn trial_solution(&self) -> TextFile;

    /// The settings that count in a spec's hash, given an entry's compiler flags and the course's
    /// Python packages. A change to them regrades the task.
    fn hashed_settings<'s>(&self, flags: &'s [String], _packages: &'s [String]) -> &'s [String] {
        flags
    }

    /// Whether `backend` can run this language's code.
    fn runs_on(&self, backend: &Backend) -> bool;

    /// The tool that finds a submission's invalid memory accesses.
    fn sanitizer(&self) -> Sanitizer;

    /// Whether a submission compiles its kernels when it is loaded or first called.
    fn compiles_while_running(&self) -> bool {
        false
    }

    /// Whether a source can `#include` headers from outside its folder.
    fn includes_headers(&self) -> bool {
        true
    }

    /// Whether these sources may run work on several CUDA streams. A wrong "yes" only costs time.
    fn may_use_streams(&self, _sources: &Sources) -> bool {
        true
    }

    /// The type in which a submission receives a number that the spec declares as `declared`.
    fn scalar_type(&self, declared: ElementType) -> ElementType {
        declared
    }

    /// Whether a task's `rule` holds for submissions in this language.
    fn rule_applies(&self, _rule: Rule) -> bool {
        true
    }

    /// Whether, on a real GPU, only the watcher can tell if a submission keeps `rule`. The other
    /// rules are settled by the library functions that the loader has bound.
    fn rule_needs_watcher(&self, rule: Rule) -> bool {
        matches!(rule, Rule::KernelLaunch | Rule::SharedMemory)
    }

    /// The folders of the language's own packages, which may bring their own CUDA libraries.
    fn package_folders(&self, _tools: &Tools) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }
}

/// What a course and a command decide about the build of one submission.
pub struct BuildRequest<'r> {
    /// The compiler flags of the course, the spec and the implementation, in that order.
    pub flags: Vec<String>,
    /// Whether device code must keep its source lines, as a sanitizer or a profiler needs.
    pub keeps_lines: bool,
    /// Whether the build is to tell which kernels spill registers.
    pub counts_spills: bool,
    /// What the compiler may read, and how long it may run.
    pub confinement: Confinement,
    /// The build is for the emulator's search for hazards in code that a GPU judges.
    pub is_beside_gpu: bool,
    /// Where the code will run, or why no device could be chosen. The sources are built in either
    /// case, since a compile error is worth reporting on any machine.
    pub backend: Result<&'r Backend>,
}

/// A tool that finds invalid memory accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sanitizer {
    /// AddressSanitizer, which checks host code in a second build.
    Address,
    /// NVIDIA's compute-sanitizer, which checks device code on a real GPU.
    Compute,
}
