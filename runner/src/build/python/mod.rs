//! Makes a Python submission ready to run: finds the interpreter, gives the submission a folder of
//! its own, and checks its syntax.

pub(super) mod environment;
mod interpreter;
mod script;
mod staff_modules;
mod syntax_check;

pub use interpreter::{Interpreter, PythonSettings};
pub use script::{Script, ScriptLog};
