//! Holds an adapter in C++ or CUDA to its entry's signature, before anything is compiled.
//!
//! An adapter that includes a student's source cannot be built without one. What is refused here
//! is the staff's fault whatever that source holds.

use super::cpp_code::CppCode;
use super::cpp_signature::parse_cpp_signature;
use super::entry_files::EntryFiles;
use super::fragment::SignatureFragment;
use super::signature::Signature;
use crate::document::SpannedError;

/// Refuses an adapter that plainly does not define the function of `signature`.
pub fn check_adapter(files: &EntryFiles, signature: &Signature) -> Result<(), SpannedError> {
    let Some(adapter) = &files.adapter else {
        return Ok(());
    };
    let staff_code: Vec<_> = files.staff().map(|file| CppCode::of(&file.bytes)).collect();
    let name = signature.unqualified_name();
    let help = format!("define `{}` there", signature.declaration);
    if !staff_code.iter().any(|code| code.mentions(name)) {
        let error = adapter.error(format!("`{}` does not define `{name}`", adapter.path));
        return Err(error.help(help));
    }

    let code = CppCode::of(&adapter.bytes);
    let definitions: Vec<_> = code.signatures_of(name).collect();
    let may_have_c_linkage = staff_code.iter().any(CppCode::has_c_linkage);
    let differs = |written: &&str| differs(written, signature, may_have_c_linkage);
    if let Some(first) = definitions.first()
        && definitions.iter().all(differs)
    {
        let message = format!(
            "`{}` defines `{first}`, which is not the signature",
            adapter.path
        );
        return Err(adapter.error(message).help(help));
    }
    Ok(())
}

/// Whether the function that is `written` so is surely another than the `wanted` one.
fn differs(written: &str, wanted: &Signature, may_have_c_linkage: bool) -> bool {
    let Ok(found) = parse_cpp_signature(SignatureFragment::whole(written, &|span| span)) else {
        // Its types may be other names for the wanted ones.
        return false;
    };
    let has_other_linkage = if wanted.has_c_linkage() {
        !may_have_c_linkage
    } else {
        found.has_c_linkage()
    };
    has_other_linkage || !found.types().eq(wanted.types())
}
