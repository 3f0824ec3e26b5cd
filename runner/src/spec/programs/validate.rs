//! Checks a spec's `[generator]`, `[reference]` and `[checker]`, and makes their programs.

use std::sync::Arc;
use std::time::Duration;

use super::bindings::{EXPECTED_PREFIX, ProgramBinder};
use super::program::{Meaning, ProgramLanguage, ProgramRole, StaffProgram, StaffPrograms};
use super::rust_signature::parse_rust;
use super::signature::{ProgramSignature, parse_cpp, parse_cpp_checker, parse_python};
use super::sources::{needed_files, normalised};
use crate::document::{Document, SpannedError};
use crate::spec::arrays::StatedArrays;
use crate::spec::entries::SignatureFragment;
use crate::spec::keys;
use crate::spec::limits::time_limit;
use crate::spec::located::Located;
use crate::spec::staff_files::{FileRole, StaffFileReader};

/// How long one call of a program may take, unless its table says otherwise.
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);

/// The programs of `spec`, which is written in `document`.
pub fn build_programs(
    spec: &keys::Spec,
    arrays: &StatedArrays,
    document: &Document,
    files: &StaffFileReader,
) -> Result<StaffPrograms, SpannedError> {
    let builder = ProgramBuilder {
        spec,
        arrays,
        document,
        files,
    };
    let reference = reference_program(spec)?;
    let programs = StaffPrograms {
        generator: builder.build(spec.generator.as_ref(), ProgramRole::Generator)?,
        reference: builder.build(reference.as_ref(), ProgramRole::Reference)?,
        checker: builder.build(spec.checker.as_ref(), ProgramRole::Checker)?,
    };
    if let Some(generator) = &programs.generator {
        check_generator(spec, generator)?;
    }
    if let Some(checker) = &programs.checker {
        check_checker(spec, checker)?;
    }
    Ok(programs)
}

/// The keys of `[reference]`, if it names a file and has no formula.
fn reference_program(spec: &keys::Spec) -> Result<Option<keys::Program>, SpannedError> {
    let Some(reference) = &spec.reference else {
        if spec.checker.is_some() {
            return Ok(None);
        }
        let error = spec
            .outputs
            .error("nothing says what the outputs should be");
        return Err(error.help("add a [reference] with a `formula` or a `file`, or a [checker]"));
    };
    let has_options = reference.flags.is_some() || reference.seconds.is_some();
    match (&reference.formula, &reference.file, &reference.signature) {
        (Some(_), None, None) if !has_options => Ok(None),
        (None, Some(file), Some(signature)) => Ok(Some(keys::Program {
            file: file.clone(),
            signature: signature.clone(),
            flags: reference.flags.clone(),
            seconds: reference.seconds.clone(),
        })),
        _ => Err(reference
            .error("a reference has either a `formula`, or a `file` and its `signature`")
            .help("write one of the two, and no key of the other")),
    }
}

struct ProgramBuilder<'a> {
    spec: &'a keys::Spec,
    arrays: &'a StatedArrays<'a>,
    document: &'a Document,
    files: &'a StaffFileReader<'a>,
}

impl ProgramBuilder<'_> {
    fn build(
        &self,
        stated: Option<&keys::Program>,
        role: ProgramRole,
    ) -> Result<Option<Arc<StaffProgram>>, SpannedError> {
        let Some(stated) = stated else {
            return Ok(None);
        };
        let Some(language) = ProgramLanguage::of_file(&stated.file) else {
            let message = format!("a {}'s file ends in `.rs`, `.cpp` or `.py`", role.name());
            return Err(stated.file.error(message));
        };
        if let Some(flags) = &stated.flags
            && language == ProgramLanguage::Python
        {
            return Err(flags.error("Python takes no compiler flags"));
        }

        let signature = self.parse_signature(&stated.signature, language, role)?;
        let binder = ProgramBinder {
            spec: self.spec,
            arrays: self.arrays,
            role,
            span: &stated.signature.span,
        };
        let mut parameters = Vec::new();
        for parameter in &signature.parameters {
            parameters.push(binder.bind_parameter(parameter)?);
        }
        let returned = binder.bind_returned(&signature.returns, &parameters)?;

        let mut source = self.files.read(&stated.file, FileRole::Code)?;
        source.path = normalised(&source.path);
        Ok(Some(Arc::new(StaffProgram {
            role,
            language,
            other_files: needed_files(&source, language, self.files)?,
            source,
            flags: stated.flags.as_deref().cloned().unwrap_or_default(),
            time_limit: time_limit(&stated.seconds)?.unwrap_or(DEFAULT_TIME_LIMIT),
            function: signature.function,
            is_template: signature.is_template,
            parameters,
            returned,
        })))
    }

    fn parse_signature(
        &self,
        written: &Located<String>,
        language: ProgramLanguage,
        role: ProgramRole,
    ) -> Result<ProgramSignature, SpannedError> {
        let locate = self.document.locator(written, written.span.clone());
        let whole = SignatureFragment::whole(written, &locate);
        match (language, role) {
            (ProgramLanguage::Rust, _) => parse_rust(whole, role),
            (ProgramLanguage::Cpp, ProgramRole::Checker) => parse_cpp_checker(whole),
            (ProgramLanguage::Cpp, _) => parse_cpp(whole),
            (ProgramLanguage::Python, _) => parse_python(whole),
        }
    }
}

/// The generator gives each input that has no values, and there is at least one.
fn check_generator(spec: &keys::Spec, generator: &StaffProgram) -> Result<(), SpannedError> {
    for (number, (name, input)) in spec.inputs.iter().enumerate() {
        if !input.has_values() && !generator.has(Meaning::GeneratedInput(number)) {
            let message = format!("`{name}` has no values, and the generator does not write it");
            let help = "add it to the generator's signature, or say how it is drawn";
            return Err(name.error(message).help(help));
        }
    }
    if spec.inputs.values().all(keys::Input::has_values) {
        let help = "give an input only its `shape` and `type`, and the generator fills it";
        return Err(generator.error("has no input to fill").help(help));
    }
    Ok(())
}

/// The checker judges some output, and asks for expected values only if there is a reference.
fn check_checker(spec: &keys::Spec, checker: &StaffProgram) -> Result<(), SpannedError> {
    let mut outputs = 0..spec.outputs.len();
    if !outputs.any(|output| checker.has(Meaning::Answer(output))) {
        let help = "add a parameter with an output's name, which is the submission's answer";
        return Err(checker.error("takes no output").help(help));
    }
    for parameter in &checker.parameters {
        if matches!(parameter.meaning, Meaning::Expected(_)) && spec.reference.is_none() {
            let message = format!("`{EXPECTED_PREFIX}` names a value of the reference");
            let error = SpannedError::new(parameter.span.clone(), message);
            return Err(error.help("add a [reference], or remove this parameter"));
        }
    }
    Ok(())
}
