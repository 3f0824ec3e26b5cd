//! A program of the staff's that is ready to be started.

use std::path::PathBuf;
use std::process::Command;

use super::layout::ProgramLayout;
use super::{cpp, rust};
use crate::answer::StaffError;
use crate::array::ElementType;
use crate::build::cache::BuildCache;
use crate::build::confinement::Confinement;
use crate::build::python::Interpreter;
use crate::build::text_file::TextFile;
use crate::build::tools::Tools;
use crate::document::SpannedError;
use crate::error::Result;
use crate::machine::folders::Scratch;
use crate::machine::process::{self, FinishedProcess};
use crate::sandbox::Sandbox;
use crate::spec::{ProgramLanguage, StaffProgram};

const PYTHON_HOST: &str = include_str!("../../../glue/python/runner_staff.py");
const PYTHON_HOST_FILE: &str = "runner_staff.py";

/// A program, and all that building it takes.
pub struct ProgramBuild<'a> {
    pub program: &'a StaffProgram,
    /// What `T` stands for.
    pub generic: ElementType,
    pub tools: &'a Tools<'a>,
    pub confinement: Confinement,
}

/// A program that can be started.
pub struct BuiltProgram {
    /// It can read the program and what that needs.
    pub sandbox: Sandbox,
    code: ProgramCode,
}

enum ProgramCode {
    Library(PathBuf),
    Script {
        interpreter: Box<Interpreter>,
        folder: Scratch,
        /// The path of the source in that folder, and the name of its function.
        arguments: [String; 2],
    },
}

impl ProgramBuild<'_> {
    /// Builds the program, or takes it from the cache.
    pub fn run(self) -> Result<BuiltProgram, StaffError> {
        let compile = match self.program.language {
            ProgramLanguage::Cpp => cpp::build,
            ProgramLanguage::Rust => rust::build,
            ProgramLanguage::Python => return Ok(self.script()?),
        };
        let confinement = self.confinement.clone();
        let library = compile(self.program, self.generic, self.tools, confinement)?;
        let library = library.map_err(|compiler| self.refusal(&compiler))?;

        let confinement = self.confinement.with_compilers(None, &self.program.flags);
        Ok(BuiltProgram {
            sandbox: confinement.sandbox.reading([library.clone()]),
            code: ProgramCode::Library(library),
        })
    }

    fn script(self) -> Result<BuiltProgram> {
        let interpreter = self.tools.interpreter()?;
        let folder = BuildCache::open()?.scratch()?;
        let layout = ProgramLayout::of(self.program);
        layout.write_into(folder.path())?;
        TextFile::new(PYTHON_HOST_FILE, PYTHON_HOST).write_into(folder.path())?;

        let sandbox = self.confinement.sandbox.reading(interpreter.needed_paths());
        Ok(BuiltProgram {
            sandbox: sandbox.reading([folder.path().to_owned()]),
            code: ProgramCode::Script {
                interpreter: Box::new(interpreter.clone()),
                folder,
                arguments: [layout.source(), self.program.function.clone()],
            },
        })
    }

    fn refusal(&self, compiler: &FinishedProcess) -> SpannedError {
        let path = &self.program.source.path;
        let (what, help) = if compiler.status.is_none() || compiler.exceeded_limit.is_some() {
            (
                "goes over the compiler's limits",
                "raise them under [limits]",
            )
        } else {
            (
                "does not build",
                "fix it; if the error is in the runner's call of it, make `signature` the same as \
                 in the file",
            )
        };
        let error = self.program.error(format!("`{path}` {what}"));
        error.help(help).log(&compiler.log)
    }
}

impl BuiltProgram {
    /// The command that starts the program. `library_host` is the runner's own command that loads a
    /// library, and `scratch` is a folder that the program may write.
    pub fn command(&self, library_host: &str, scratch: &Scratch) -> Command {
        match &self.code {
            ProgramCode::Library(library) => {
                let mut command = process::own_command(library_host, None);
                command.arg(library);
                command
            }
            ProgramCode::Script {
                interpreter,
                folder,
                arguments,
            } => {
                let host = folder.path().join(PYTHON_HOST_FILE);
                let mut command = interpreter.command(&host, scratch.path(), None);
                command.args(arguments).current_dir(folder.path());
                // The order of a set must be the same in every process.
                command.env("PYTHONHASHSEED", "0");
                command
            }
        }
    }

    /// What the program printed, with its files named as the spec names them.
    pub fn tidy_log(&self, log: &str) -> String {
        match &self.code {
            ProgramCode::Library(_) => log.into(),
            ProgramCode::Script { folder, .. } => {
                log.replace(&format!("{}/", folder.path().display()), "")
            }
        }
    }
}
