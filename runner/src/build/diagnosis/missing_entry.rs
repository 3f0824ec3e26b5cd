//! Explains a failed link by what the source defines in place of its entry point.

use super::log;
use crate::build::symbols::{Symbols, without_parameters};
use crate::document::nearest;
use crate::outcome::faults::build::{BuildFault, EntryMismatch, MissingEntry};
use crate::spec::Signature;

/// The fault of a source that does not define the function of `signature`.
pub fn fault(signature: &Signature, mismatch: EntryMismatch) -> BuildFault {
    BuildFault::MissingEntry(MissingEntry {
        function: signature.function.clone(),
        declaration: signature.declaration.clone(),
        mismatch,
    })
}

/// The symbol by which the `glue` calls the entry point, unless `source` defines it.
pub fn undefined_entry<'g>(
    source: &Symbols,
    glue: &'g Symbols,
    signature: &Signature,
) -> Option<&'g str> {
    let wanted = glue.undefined.iter().find(|symbol| {
        without_parameters(symbol) == signature.function || *symbol == signature.unqualified_name()
    })?;
    if source.defines(wanted) {
        return None;
    }
    Some(wanted)
}

/// Why the call in the `glue` finds no function in the `source`, if it finds none.
pub fn diagnose(source: &Symbols, glue: &Symbols, signature: &Signature) -> Option<BuildFault> {
    let wanted = undefined_entry(source, glue, signature)?;
    Some(fault(
        signature,
        mismatch(source, wanted, signature.is_kernel),
    ))
}

/// The fault of a `source` that lacks a function that the `staff`'s code calls, if the linker's
/// `log` tells of one.
pub fn diagnose_for_staff(source: &Symbols, staff: &Symbols, log: &str) -> Option<BuildFault> {
    let undefined: Vec<_> = log::undefined_symbols(log)
        .map(without_parameters)
        .collect();
    let wanted = staff.undefined.iter().find(|symbol| {
        let name = without_parameters(symbol);
        // The compiler's own symbols, such as "vtable for Renderer", have spaces.
        undefined.contains(&name) && !name.contains(' ') && !source.defines(symbol)
    })?;
    Some(BuildFault::MissingEntry(MissingEntry {
        function: without_parameters(wanted).into(),
        declaration: wanted.clone(),
        mismatch: mismatch(source, wanted, false),
    }))
}

/// What `source` has in place of the symbol that is `wanted`.
fn mismatch(source: &Symbols, wanted: &str, wants_kernel: bool) -> EntryMismatch {
    let name = without_parameters(wanted);
    let candidates = candidates(source, name, wants_kernel);
    match most_similar(&candidates, name) {
        Some(found) => compare(wanted, found),
        None => {
            let names = candidates.iter().map(|symbol| without_parameters(symbol));
            EntryMismatch::NoSimilarFunction {
                defined: names.map(String::from).collect(),
            }
        }
    }
}

/// The functions that the student may have meant for the entry point. A kernel with a similar name
/// is not one where a host function is wanted: it is what that function should launch.
fn candidates<'s>(source: &'s Symbols, wanted: &str, wants_kernel: bool) -> Vec<&'s str> {
    let mut candidates = Vec::new();
    for function in &source.functions {
        let is_the_compilers = function.starts_with("__");
        let name = without_parameters(function);
        let could_be_meant = wants_kernel || name == wanted || !source.is_kernel(name);
        if !is_the_compilers && could_be_meant {
            candidates.push(function.as_str());
        }
    }
    candidates
}

/// A function called `name` in any namespace, or else the one whose name is nearest to that.
fn most_similar<'s>(candidates: &[&'s str], name: &str) -> Option<&'s str> {
    let names = || candidates.iter().map(|symbol| without_parameters(symbol));
    let similar = names()
        .find(|other| *other == name)
        .or_else(|| names().find(|other| unqualified(other) == unqualified(name)))
        .or_else(|| nearest(name, names()))?;
    candidates
        .iter()
        .copied()
        .find(|symbol| without_parameters(symbol) == similar)
}

fn unqualified(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

/// How the symbol that was `found` differs from the one that is `wanted`.
fn compare(wanted: &str, found: &str) -> EntryMismatch {
    let name = without_parameters(found);
    let found = found.to_owned();
    if name != without_parameters(wanted) {
        let name = name.to_owned();
        return EntryMismatch::OtherName { name, found };
    }
    match (has_cpp_linkage(wanted), has_cpp_linkage(&found)) {
        (false, true) => EntryMismatch::LacksExternC { found },
        (true, false) => EntryMismatch::UnwantedExternC { found },
        _ => EntryMismatch::OtherParameters { found },
    }
}

/// The symbol of a function with C linkage is its bare name.
fn has_cpp_linkage(symbol: &str) -> bool {
    symbol.contains('(')
}
