//! Text that the glue's C interfaces return.

use std::ffi::{CStr, c_char};

/// Copies a C string, or returns `None` for a null pointer.
///
/// # Safety
/// `text` must be null, or point at a string that ends in a zero.
pub unsafe fn copy_c_text(text: *const c_char) -> Option<String> {
    if text.is_null() {
        return None;
    }
    // SAFETY: the caller promises that a pointer that is not null is a C string.
    let text = unsafe { CStr::from_ptr(text) };
    Some(text.to_string_lossy().into_owned())
}
