//! Loads Python's shared library, and runs it.

use std::convert::Infallible;
use std::ffi::{CString, OsString, c_char, c_int};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::{env, io, process, ptr};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use super::{line_finder, requests};
use crate::build::HOST_ONLY_LIBRARY_FOLDERS;

/// The environment variable that tells Python the address of [`requests::answer`].
const HOST_VARIABLE: &str = "RUNNER_PYTHON_HOST";
const LIBRARY_PATH_VARIABLE: &str = "LD_LIBRARY_PATH";

type MainFunction = unsafe extern "C" fn(count: c_int, arguments: *mut *mut c_char) -> c_int;

/// Becomes the interpreter whose shared library is `library`. `command` is the path of its
/// executable, from which it finds its packages, and then its arguments.
pub fn run_python(library: &Path, command: &[OsString]) -> io::Result<Infallible> {
    let mut arguments = Vec::new();
    for argument in command {
        arguments.push(CString::new(argument.clone().into_vec())?.into_raw());
    }
    arguments.push(ptr::null_mut());

    // The loader has read this already, and the compilers that Python starts are not to inherit it.
    let library_path = env::var_os(LIBRARY_PATH_VARIABLE).unwrap_or_default();
    let inherited = env::split_paths(&library_path).skip(HOST_ONLY_LIBRARY_FOLDERS);
    let inherited = env::join_paths(inherited).map_err(io::Error::other)?;
    // SAFETY: this process has one thread so far.
    unsafe {
        env::set_var(LIBRARY_PATH_VARIABLE, inherited);
        env::set_var(
            HOST_VARIABLE,
            (requests::answer as *const () as usize).to_string(),
        );
    }

    let main = load(library).map_err(io::Error::other)?;
    // SAFETY: there are so many C strings and then a null pointer, and none is ever freed.
    process::exit(unsafe { main(command.len() as c_int, arguments.as_mut_ptr()) })
}

fn load(library: &Path) -> Result<MainFunction, libloading::Error> {
    // SAFETY: the function has this type in every Python 3, and the library is never unloaded.
    unsafe {
        // Python's extension modules expect its symbols to be everywhere.
        let library = ManuallyDrop::new(Library::open(Some(library), RTLD_NOW | RTLD_GLOBAL)?);
        line_finder::load_api(&library)?;
        Ok(*library.get("Py_BytesMain")?)
    }
}
