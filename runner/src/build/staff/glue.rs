//! The code that passes the runner's slots to a program's function.

use crate::array::ElementType;
use crate::build::text_file::TextFile;
use crate::spec::{Meaning, Passing, ProgramParameter, StaffProgram};

const CPP_HEADER: &str = include_str!("../../../glue/staff/call.h");
const CPP_TEMPLATE: &str = include_str!("../../../glue/staff/call.cpp.in");
const RUST_TEMPLATE: &str = include_str!("../../../glue/staff/call.rs.in");

/// The file that is compiled, which includes `source`, and its header. `T` stands for `generic`.
pub fn cpp(program: &StaffProgram, source: &str, generic: ElementType) -> [TextFile; 2] {
    let argument = |(slot, parameter): (usize, &ProgramParameter)| {
        let (function, qualifier) = match parameter.passing {
            Passing::Array { writable: true } => ("pointer", ""),
            Passing::Array { writable: false } => ("pointer", "const "),
            Passing::Vector => ("vector", ""),
            Passing::Number | Passing::Borrowed { .. } => ("number", ""),
        };
        let element = &parameter.spelling;
        format!("runner_glue::{function}<{qualifier}{element}>(runner_slots[{slot}])")
    };
    let arguments: Vec<_> = program
        .parameters
        .iter()
        .enumerate()
        .map(argument)
        .collect();
    let instance = if program.is_template { "<T>" } else { "" };
    let mut call = format!("{}{instance}({})", program.function, arguments.join(", "));

    if let Some(returned) = program.returned.first() {
        let slot = arguments.len();
        let element = match returned.stated_element(Some(generic)) {
            Some(element) => format!("<{}>", element.c_name()),
            None => String::new(),
        };
        let give = giving_function(returned);
        call = format!("runner_glue::{give}{element}(runner_slots[{slot}], {call})");
    }

    let generic = built_in_or_f32(generic);
    let text = CPP_TEMPLATE
        .replace("@GENERIC@", generic.c_name())
        .replace("@CALL@", &call)
        .replace("@SOURCE@", source);
    [
        TextFile::new("runner_staff.cpp", text),
        TextFile::new("runner_staff.h", CPP_HEADER),
    ]
}

/// The text of a module that calls the function in the crate's root. `T` stands for `generic`.
pub fn rust(program: &StaffProgram, generic: ElementType) -> String {
    let argument = |(slot, parameter): (usize, &ProgramParameter)| {
        let slice = format!("slots[{slot}].slice::<{}>()", parameter.spelling);
        match parameter.passing {
            Passing::Array { writable: true } => slice,
            Passing::Array { writable: false } => format!("&*{slice}"),
            Passing::Borrowed { writable: true } => format!("&mut {slice}[0]"),
            Passing::Borrowed { writable: false } => format!("&{slice}[0]"),
            Passing::Vector => format!("{slice}.to_vec()"),
            Passing::Number => format!("{slice}[0]"),
        }
    };
    let arguments: Vec<_> = program
        .parameters
        .iter()
        .enumerate()
        .map(argument)
        .collect();
    let mut call = format!("super::{}({})", program.function, arguments.join(", "));

    if let Some(returned) = program.returned.first() {
        let slot = arguments.len();
        let element = match returned.element {
            Some(_) => format!("::<{}>", returned.spelling),
            None => String::new(),
        };
        let give = giving_function(returned);
        call = format!("slots[{slot}].{give}{element}({call})");
    }
    rust_making(&call, program.slots().count(), generic)
}

/// The same module for no function, which any rustc that can be used builds.
pub fn rust_trial() -> String {
    rust_making("", 0, ElementType::F32)
}

fn rust_making(call: &str, slot_count: usize, generic: ElementType) -> String {
    RUST_TEMPLATE
        .replace("@GENERIC@", built_in_or_f32(generic).name())
        .replace("@SLOT_COUNT@", &slot_count.to_string())
        .replace("@CALL@", call)
}

/// The function of either glue that stores what a program returns.
fn giving_function(returned: &ProgramParameter) -> &'static str {
    match (returned.meaning, returned.passing) {
        (Meaning::Complaint, _) => "give_complaint",
        (_, Passing::Vector) => "give_vector",
        _ => "give_number",
    }
}

/// Neither language has 16-bit floating-point types. No signature that has `T` gets one.
fn built_in_or_f32(element: ElementType) -> ElementType {
    match element {
        ElementType::F16 | ElementType::Bf16 => ElementType::F32,
        other => other,
    }
}
