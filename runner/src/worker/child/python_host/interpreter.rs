//! Loads Python's shared library, runs it, and asks it which line it is at.

use std::convert::Infallible;
use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, io, process, ptr};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use super::requests;
use crate::build::HOST_ONLY_LIBRARY_FOLDERS;
use crate::emulator;
use crate::lines::Place;

/// The environment variable that tells Python the address of [`requests::answer`].
const HOST_VARIABLE: &str = "RUNNER_PYTHON_HOST";
const LIBRARY_PATH_VARIABLE: &str = "LD_LIBRARY_PATH";
const MAX_FILE_NAME_BYTES: usize = 512;

type MainFunction = unsafe extern "C" fn(count: c_int, arguments: *mut *mut c_char) -> c_int;
type Object = *mut c_void;
/// `find_line` in `lines.py`, which writes the file's name and returns the line, or 0.
pub(super) type LineFinder = unsafe extern "C" fn(name: *mut u8, capacity: usize) -> u32;

/// The functions of Python's C API that make it safe to call Python from anywhere.
struct PythonApi {
    is_initialised: unsafe extern "C" fn() -> c_int,
    take_lock: unsafe extern "C" fn() -> c_int,
    release_lock: unsafe extern "C" fn(c_int),
    fetch_error: unsafe extern "C" fn(*mut Object, *mut Object, *mut Object),
    restore_error: unsafe extern "C" fn(Object, Object, Object),
}

static API: OnceLock<PythonApi> = OnceLock::new();
static LINE_FINDER: OnceLock<LineFinder> = OnceLock::new();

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
    // SAFETY: the functions have these types in every Python 3, and the library is never unloaded.
    unsafe {
        // Python's extension modules expect its symbols to be everywhere.
        let library = ManuallyDrop::new(Library::open(Some(library), RTLD_NOW | RTLD_GLOBAL)?);
        let api = PythonApi {
            is_initialised: *library.get("Py_IsInitialized")?,
            take_lock: *library.get("PyGILState_Ensure")?,
            release_lock: *library.get("PyGILState_Release")?,
            fetch_error: *library.get("PyErr_Fetch")?,
            restore_error: *library.get("PyErr_Restore")?,
        };
        API.get_or_init(|| api);
        Ok(*library.get("Py_BytesMain")?)
    }
}

/// Has the emulator's findings name the lines that `finder` gives.
pub(super) fn find_lines_with(finder: LineFinder) {
    LINE_FINDER.get_or_init(|| finder);
    emulator::find_script_lines_with(current_line);
}

fn current_line() -> Option<Place> {
    let api = API.get()?;
    let finder = LINE_FINDER.get()?;
    let mut name = [0; MAX_FILE_NAME_BYTES];
    // SAFETY: Python runs, and this thread holds its lock. The finder writes only `name`.
    let line = unsafe {
        if (api.is_initialised)() == 0 {
            return None;
        }
        let lock = (api.take_lock)();
        // Memory is also freed while an exception is under way, and no Python may be called then.
        let [mut kind, mut value, mut traceback] = [ptr::null_mut(); 3];
        (api.fetch_error)(&raw mut kind, &raw mut value, &raw mut traceback);
        let line = finder(name.as_mut_ptr(), name.len());
        (api.restore_error)(kind, value, traceback);
        (api.release_lock)(lock);
        line
    };
    if line == 0 {
        return None;
    }
    let file = String::from_utf8_lossy(&name);
    Some(Place::new(file.trim_end_matches('\0'), line))
}
