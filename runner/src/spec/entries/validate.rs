//! Checks each `[[entry]]` of a spec, and makes its entry point.

use super::adapter::check_adapter;
use super::bindings::Binder;
use super::cpp_signature::{C_RESTRICT, CPP_RESTRICT, parse_cpp_signature};
use super::entry_files::EntryFiles;
use super::entry_point::{EntryPoint, Form};
use super::form::form_of;
use super::fragment::{SignatureFragment, words};
use super::python_signature::parse_python_signature;
use super::signature::Signature;

use crate::array::ElementType;
use crate::document::{Document, SpannedError};
use crate::spec::arrays::StatedArrays;
use crate::spec::keys;
use crate::spec::language::{Language, SignatureSyntax};
use crate::spec::located::Located;
use crate::spec::names::check_plain_name;
use crate::spec::staff_files::StaffFileReader;

/// The entry points of `spec`, which is written in `document`. There is at least one.
pub fn build_entries(
    spec: &keys::Spec,
    arrays: &StatedArrays,
    document: &Document,
    files: &StaffFileReader,
) -> Result<Vec<EntryPoint>, SpannedError> {
    if spec.entry.is_empty() {
        return Err(spec.entry.error("a task needs at least one [[entry]]"));
    }
    let mut entries: Vec<EntryPoint> = Vec::new();
    for entry in spec.entry.iter() {
        if entries.iter().any(|other| other.file == entry.file.value) {
            return Err(entry.file.error("two entries have this file name"));
        }
        entries.push(build_entry(entry, spec, arrays, document, files)?);
    }
    Ok(entries)
}

fn build_entry(
    entry: &keys::Entry,
    spec: &keys::Spec,
    arrays: &StatedArrays,
    document: &Document,
    reader: &StaffFileReader,
) -> Result<EntryPoint, SpannedError> {
    check_plain_name(&entry.file, &entry.file.span)?;
    let language = language_of(&entry.file)?;

    let written = &entry.signature;
    let signature = parse_signature(written, language, document)?;
    let form = form_of(entry, &signature, language)?;
    let is_generic = !spec.types.is_empty();
    if language.syntax() == SignatureSyntax::Cpp && signature.is_template != is_generic {
        let error = written.error("a spec with `types` takes a template, and no other spec does");
        return Err(error.help("write both `types = [...]` and `template <class T>`, or neither"));
    }

    let binder = Binder {
        spec,
        arrays,
        signature: &signature,
        span: &written.span,
    };
    let bindings = binder.bind_parameters()?;
    let returned = binder.returned_outputs()?;
    check_element_types(written, language, form, arrays)?;
    check_options(entry, language)?;
    let files = EntryFiles::read(entry, language, document, reader)?;
    if language.is_compiled() {
        check_adapter(&files, &signature)?;
    }

    let mut types = Vec::new();
    if signature.is_template {
        types.extend(spec.types.iter().map(|element| element.value));
    }
    let mut flags = entry.flags.as_deref().cloned().unwrap_or_default();
    // Students will copy the handout's `restrict`, which is no keyword in C++.
    if language.is_compiled()
        && !signature.has_parameter(C_RESTRICT)
        && words(written).any(|word| word == C_RESTRICT)
    {
        flags.push(format!("-D{C_RESTRICT}={CPP_RESTRICT}"));
    }
    Ok(EntryPoint {
        file: entry.file.value.clone(),
        language,
        form,
        signature,
        files,
        bindings,
        returned,
        types,
        flags,
        flat: entry.flat.as_ref().is_some_and(|flat| flat.value),
    })
}

fn language_of(file: &Located<String>) -> Result<Language, SpannedError> {
    Language::of_file(file).ok_or_else(|| {
        let [others @ .., last] = Language::ALL.map(|each| format!("`.{}`", each.extension()));
        let others = others.join(", ");
        file.error(format!("an entry's file ends in {others} or {last}"))
    })
}

fn parse_signature(
    written: &Located<String>,
    language: Language,
    document: &Document,
) -> Result<Signature, SpannedError> {
    let locate = document.locator(written, written.span.clone());
    let whole = SignatureFragment::whole(written, &locate);
    match language.syntax() {
        SignatureSyntax::Cpp => parse_cpp_signature(whole),
        SignatureSyntax::Python => parse_python_signature(whole),
    }
}

/// Refuses arrays of a type that cannot reach the function with this `signature`.
fn check_element_types(
    signature: &Located<String>,
    language: Language,
    form: Form,
    arrays: &StatedArrays,
) -> Result<(), SpannedError> {
    for element in arrays.iter().flat_map(|array| arrays.element_types(array)) {
        let lacking =
            |who: &str| signature.error(format!("{who} has no type for {}", element.name()));
        if !language.can_pass(element) {
            return Err(lacking(language.name()).help("use a `.cu` file"));
        }
        if form == Form::Numpy && element == ElementType::Bf16 {
            return Err(lacking("NumPy").help("annotate the arrays as `torch.Tensor`"));
        }
    }
    Ok(())
}

/// Refuses the keys that have no meaning for `language`.
fn check_options(entry: &keys::Entry, language: Language) -> Result<(), SpannedError> {
    if let Some(flags) = &entry.flags
        && !language.is_compiled()
    {
        return Err(flags.error(format!("{} takes no compiler flags", language.name())));
    }
    if let Some(flat) = &entry.flat
        && !language.has_shaped_arrays()
    {
        return Err(flat.error("`flat` is for Python: C++ always gets flat arrays"));
    }
    Ok(())
}
