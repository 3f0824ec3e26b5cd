//! Makes a Python submission ready to run: finds the interpreter, gives the submission a folder of
//! its own, and checks its syntax.

mod choice;
mod emulated_driver;
pub(super) mod environment;
pub(super) mod interpreter;
mod launcher;
mod script;
mod staff_modules;
mod syntax_check;

pub use choice::{InterpreterChoice, PackageNeeds, PythonDevice, words_on_import_lines};
pub use interpreter::{Interpreter, PythonSettings};
pub use launcher::{HOST_ONLY_LIBRARY_FOLDERS, PYTHON_HOST_COMMAND, PythonLauncher};
pub use script::{Script, ScriptLog};
