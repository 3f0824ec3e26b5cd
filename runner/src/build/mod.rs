//! From a submission's files to something that a worker can run: a shared library, or a script's
//! folder. Builds happen outside the checkout, and are cached by content.
//!
//! 1. [`Sources::collect`] takes a snapshot of the submission's files.
//! 2. The [`Toolchain`] of its language picks what it needs from the run's [`Tools`], and returns a
//!    [`Builder`].
//! 3. The builder gives a [`BuiltLibrary`] or a [`Script`], or else a finding that says why not.

mod abandoned;
mod builder;
mod cache;
pub mod cache_parts;
mod compile;
mod confinement;
mod diagnosis;
mod editor;
mod glue;
pub mod opencl;
mod opencl_parts;
mod python;
mod sources;
mod staff;
mod symbols;
mod text_file;
mod tool_output;
pub mod toolchain;
mod toolkit;
mod tools;
mod watcher;

pub use abandoned::remove_abandoned_work;
pub use builder::{Builder, LibraryBuilder, SanitizedLibrary, ScriptBuilder};
pub use compile::{BuiltLibrary, TwinLibraries, architecture_flags, is_interruption};
pub use confinement::Confinement;
pub use diagnosis::warnings::{CompilerWarning, WarningKind};
pub use editor::clangd_files;
pub use python::environment::{
    TorchBuild, bytes_to_download, can_install, ensure_interpreter, installed_interpreter,
};
pub use python::{
    HOST_ONLY_LIBRARY_FOLDERS, Interpreter, PYTHON_HOST_COMMAND, PythonLauncher, PythonSettings,
    Script, ScriptLog,
};
pub use sources::text::decode_utf16;
pub use sources::{
    Origin, ProgramFiles, ProgramRequest, PythonProgram, Requirements, Sources, included_files,
};
pub use staff::{BuiltProgram, ProgramBuild};
pub use text_file::TextFile;
pub use toolchain::Toolchain;
pub use toolkit::{Installer, PINNED_TOOLKIT_VERSION, Toolkit};
pub use tools::Tools;
pub use watcher::{Watcher, WatcherKind};
