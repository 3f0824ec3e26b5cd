//! The C++ that the runner adds to a submission.

use crate::array::Element;
use crate::spec::{Entry, Form, Language};

const CALL: &str = include_str!("../../glue/call.cpp");
const ENTRY: &str = include_str!("../../glue/entry.h");
const INSTANCES: &str = include_str!("../../glue/instances.h");
const HEADER: &str = include_str!("../../glue/header.h");

pub const INSTANCES_NAME: &str = "runner_instances.h";

/// Names and texts; the first is the one to compile.
pub type Files = [(String, String); 3];

/// The header that a student gets from `new`, or in a build where they have none.
pub fn header(entry: &Entry) -> String {
    header_with(entry, &format!("{};", entry.signature.declaration))
}

fn header_with(entry: &Entry, declaration: &str) -> String {
    let includes = [
        (Element::Bf16, "#include <cuda_bf16.h>\n"),
        (Element::F16, "#include <cuda_fp16.h>\n"),
    ];
    let includes: String = includes
        .iter()
        .filter(|(element, _)| entry.uses(*element))
        .map(|(_, line)| *line)
        .collect();
    HEADER
        .replace("RUNNER_INCLUDES", &includes)
        .replace("RUNNER_DECLARATION;", declaration)
}

/// Calls the function.
pub fn caller(entry: &Entry) -> Files {
    with_headers(entry, CALL.into())
}

/// A template has code only where it is instantiated, so this is compiled in place of its source.
pub fn instantiator(entry: &Entry) -> Option<Files> {
    let includes = ["runner_entry.h", entry.file.as_str(), INSTANCES_NAME];
    let text = includes
        .map(|name| format!("#include \"{name}\"\n"))
        .concat();
    entry
        .signature
        .is_template
        .then(|| with_headers(entry, text))
}

fn with_headers(entry: &Entry, source: String) -> Files {
    let signature = &entry.signature;
    let types: Vec<_> = entry.types.iter().map(|element| element.c_name()).collect();
    let (parameter, types) = if signature.is_template {
        ("T", types.join(", "))
    } else {
        ("RunnerUnused", "void".into())
    };
    let flag = |set: bool| if set { "1" } else { "0" };
    let filled = [
        ("NAME", signature.function.as_str()),
        ("TYPES", &types),
        ("IS_TEMPLATE", flag(signature.is_template)),
        ("IS_KERNEL", flag(entry.form == Form::Kernel)),
        ("ON_DEVICE", flag(entry.form.on_device())),
        ("PARAMETER", parameter),
        ("FUNCTION_TYPE", &signature.function_type),
    ];
    let filled = filled.iter().fold(ENTRY.to_owned(), |text, (name, value)| {
        text.replace(&format!("RUNNER_FILL_{name}"), value)
    });
    // The source's own template may have further parameters with defaults, and must not be declared twice.
    let declared = if signature.is_template {
        header_with(entry, "")
    } else {
        header(entry)
    };
    let name = if entry.language == Language::Cuda {
        "runner_glue.cu"
    } else {
        "runner_glue.cpp"
    };
    [
        (name, source),
        ("runner_entry.h", declared + &filled),
        (INSTANCES_NAME, INSTANCES.into()),
    ]
    .map(|(name, text)| (name.into(), text))
}
