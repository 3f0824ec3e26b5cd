//! The C++ that the runner adds to a submission: its header, and the code that calls it.

use std::path::Path;

use super::text_file::TextFile;
use crate::array::ElementType;
use crate::error::Result;
use crate::spec::{EntryPoint, Form, Language};

const CALLER_SOURCE: &str = include_str!("../../glue/call.cpp");
const ENTRY_TEMPLATE: &str = include_str!("../../glue/entry.h");
const INSTANCES_SOURCE: &str = include_str!("../../glue/instances.h");
const HEADER_TEMPLATE: &str = include_str!("../../glue/header.h");
const PROGRAM_SOURCE: &str = include_str!("../../glue/program.cpp");
const MAIN_HEADER_SOURCE: &str = include_str!("../../glue/main.h");

/// The glue's header that describes the entry point.
const ENTRY_HEADER: &str = "runner_entry.h";

/// The glue's header that takes the address of the entry point, or of each instance of a template.
pub const INSTANCES_HEADER: &str = "runner_instances.h";

/// A source of the runner's own, with the headers that it includes from beside it.
pub struct TranslationUnit {
    /// The file that is given to the compiler.
    pub source: TextFile,
    /// The files that must lie beside it.
    pub headers: Vec<TextFile>,
}

impl TranslationUnit {
    /// A source that needs no headers beside it.
    pub fn alone(name: &str, text: impl Into<String>) -> Self {
        Self {
            source: TextFile::new(name, text),
            headers: Vec::new(),
        }
    }

    /// The source, and then its headers.
    pub fn files(&self) -> impl Iterator<Item = &TextFile> {
        [&self.source].into_iter().chain(&self.headers)
    }

    /// Writes the source and its headers into `folder`.
    pub fn write_into(&self, folder: &Path) -> Result<()> {
        self.files().try_for_each(|file| file.write_into(folder))
    }
}

/// The header that declares the entry point. A student gets it from `runner new`, and a build gets
/// it if the submission has none.
pub fn task_header(entry: &EntryPoint) -> TextFile {
    let prototype = entry.signature.prototype();
    TextFile::new(entry.header(), header_text(entry, &prototype))
}

/// The task's header under the name of its function, if that is `extern "C"`. LeetGPU's older
/// solutions include `solve.h`, and take their linkage from it.
pub fn function_header(entry: &EntryPoint) -> Option<TextFile> {
    if !entry.signature.has_c_linkage() {
        return None;
    }
    let name = format!("{}.h", entry.signature.unqualified_name());
    Some(TextFile::new(name, task_header(entry).text))
}

/// The code through which a worker calls the entry point, in the submission's own language.
pub fn caller(entry: &EntryPoint) -> TranslationUnit {
    caller_in(entry, entry.language)
}

/// The same code as plain C++, which nvcc compiles in a third of the time. It lacks the kernel that
/// warms the GPU up before a call is timed there.
pub fn host_caller(entry: &EntryPoint) -> TranslationUnit {
    caller_in(entry, Language::Cpp)
}

fn caller_in(entry: &EntryPoint, language: Language) -> TranslationUnit {
    if entry.is_program() {
        let name = format!("runner_program.{}", language.extension());
        return TranslationUnit::alone(&name, PROGRAM_SOURCE);
    }
    with_glue_headers(entry, language, CALLER_SOURCE.into())
}

/// What is compiled in place of `source`, where that defines the entry point as a template. A
/// template has code only where it is instantiated, so this includes it and then instantiates it.
pub fn instantiator(entry: &EntryPoint, source: &str) -> TranslationUnit {
    let includes = [ENTRY_HEADER, source, INSTANCES_HEADER];
    let lines = includes.map(|name| format!("#include \"{name}\"\n"));
    with_glue_headers(entry, entry.language, lines.concat())
}

/// The header through which an adapter runs a whole program.
pub fn main_header() -> TextFile {
    TextFile::new("runner_main.h", MAIN_HEADER_SOURCE)
}

fn with_glue_headers(entry: &EntryPoint, language: Language, source: String) -> TranslationUnit {
    let name = format!("runner_glue.{}", language.extension());
    TranslationUnit {
        source: TextFile::new(name, source),
        headers: vec![
            TextFile::new(ENTRY_HEADER, entry_header_text(entry)),
            TextFile::new(INSTANCES_HEADER, INSTANCES_SOURCE),
        ],
    }
}

fn header_text(entry: &EntryPoint, declaration: &str) -> String {
    let mut includes = String::new();
    if entry.uses(ElementType::Bf16) {
        includes += "#include <cuda_bf16.h>\n";
    }
    if entry.uses(ElementType::F16) {
        includes += "#include <cuda_fp16.h>\n";
    }
    HEADER_TEMPLATE
        .replace("RUNNER_INCLUDES", &includes)
        .replace("RUNNER_DECLARATION;", declaration)
}

fn entry_header_text(entry: &EntryPoint) -> String {
    let signature = &entry.signature;
    let header;
    let type_parameter;
    let types;
    if signature.is_template {
        // The source's own template may have further parameters with defaults, so it must not be
        // declared here too.
        header = header_text(entry, "");
        type_parameter = "T";
        let names: Vec<_> = entry.types.iter().map(|element| element.c_name()).collect();
        types = names.join(", ");
    } else {
        // An ordinary function is handled as a template with one instance.
        header = task_header(entry).text;
        type_parameter = "RunnerUnused";
        types = "void".into();
    }

    let one_or_zero = |is_set: bool| if is_set { "1" } else { "0" };
    let is_kernel = entry.form == Form::Kernel;
    let definitions = ENTRY_TEMPLATE
        .replace("RUNNER_FILL_NAME", &signature.function)
        .replace("RUNNER_FILL_TYPES", &types)
        .replace(
            "RUNNER_FILL_IS_TEMPLATE",
            one_or_zero(signature.is_template),
        )
        .replace("RUNNER_FILL_IS_KERNEL", one_or_zero(is_kernel))
        .replace("RUNNER_FILL_ON_DEVICE", one_or_zero(entry.form.on_device()))
        .replace(
            "RUNNER_FILL_HAS_RESULT",
            one_or_zero(!entry.returned.is_empty()),
        )
        .replace("RUNNER_FILL_RUNS_MAIN", one_or_zero(entry.files.runs_main))
        .replace("RUNNER_FILL_PARAMETER", type_parameter)
        .replace("RUNNER_FILL_FUNCTION_TYPE", &signature.function_type);
    header + &definitions
}
