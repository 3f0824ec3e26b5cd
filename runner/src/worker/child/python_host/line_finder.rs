//! Asks the interpreter which line of the student's it is at.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::os::unix::Library;

use crate::emulator;
use crate::lines::Place;

const MAX_FILE_NAME_BYTES: usize = 512;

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

/// Takes from Python's `library` what asking for a line needs.
///
/// # Safety
/// `library` must never be unloaded.
pub(super) unsafe fn load_api(library: &Library) -> Result<(), libloading::Error> {
    // SAFETY: the functions have these types in every Python 3.
    unsafe {
        let api = PythonApi {
            is_initialised: *library.get("Py_IsInitialized")?,
            take_lock: *library.get("PyGILState_Ensure")?,
            release_lock: *library.get("PyGILState_Release")?,
            fetch_error: *library.get("PyErr_Fetch")?,
            restore_error: *library.get("PyErr_Restore")?,
        };
        API.get_or_init(|| api);
    }
    Ok(())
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
