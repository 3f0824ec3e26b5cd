//! A validated `[generator]`, `[reference]` or `[checker]` that names a file.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use crate::array::ElementType;
use crate::document::{Span, SpannedError};
use crate::spec::staff_files::StaffFile;
use crate::spec::stated_type::StatedType;

/// The programs of one task.
#[derive(Clone, Debug, Default)]
pub struct StaffPrograms {
    pub generator: Option<Arc<StaffProgram>>,
    pub reference: Option<Arc<StaffProgram>>,
    pub checker: Option<Arc<StaffProgram>>,
}

/// A function of the staff's, and how the runner calls it.
#[derive(Debug)]
pub struct StaffProgram {
    pub role: ProgramRole,
    pub language: ProgramLanguage,
    /// The file that defines the function.
    pub source: StaffFile,
    /// The files that the source includes or imports.
    pub other_files: Vec<StaffFile>,
    pub flags: Vec<String>,
    /// How long one call may take.
    pub time_limit: Duration,
    /// The function's name.
    pub function: String,
    /// Whether the function is a C++ template over `T`.
    pub is_template: bool,
    pub parameters: Vec<ProgramParameter>,
    /// What the function returns, in order.
    pub returned: Vec<ProgramParameter>,
}

/// What a program does for its task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramRole {
    /// It makes inputs.
    Generator,
    /// It computes the expected values.
    Reference,
    /// It judges an answer.
    Checker,
}

/// The language of a program, which its file's extension decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProgramLanguage {
    Rust,
    Cpp,
    Python,
}

/// A value that a program takes or returns.
#[derive(Clone, Debug)]
pub struct ProgramParameter {
    pub name: String,
    pub meaning: Meaning,
    pub passing: Passing,
    /// The type of its elements. A Python signature states none.
    pub element: Option<StatedType>,
    /// The type of its elements, as the signature spells it.
    pub spelling: String,
    /// Where it is in the spec.
    pub span: Span,
}

/// What the runner passes for a parameter, or takes from it. Inputs and outputs are numbered in the
/// spec's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The number from which a generator draws its values.
    Seed,
    /// The case's size that has the parameter's name.
    Size,
    /// An input, to be read.
    Input(usize),
    /// An input that a generator writes.
    GeneratedInput(usize),
    /// An output that a reference writes.
    Output(usize),
    /// An output as the submission gave it, for a checker.
    Answer(usize),
    /// An output as the reference gave it, for a checker.
    Expected(usize),
    /// What a checker finds wrong, in words.
    Complaint,
}

/// How a value reaches a function, or comes back from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// One number, by value.
    Number,
    /// A pointer, a slice or a NumPy array.
    Array { writable: bool },
    /// A Rust reference to one number.
    Borrowed { writable: bool },
    /// A `std::vector` or a `Vec`.
    Vector,
}

impl StaffPrograms {
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Each program that the task has.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<StaffProgram>> {
        [&self.generator, &self.reference, &self.checker]
            .into_iter()
            .flatten()
    }
}

impl StaffProgram {
    /// The parameters, and then what is returned.
    pub fn slots(&self) -> impl Iterator<Item = &ProgramParameter> {
        self.parameters.iter().chain(&self.returned)
    }

    /// Whether the function takes or returns a value with this meaning.
    pub fn has(&self, meaning: Meaning) -> bool {
        self.slots().any(|slot| slot.meaning == meaning)
    }

    /// The source, and then the files that it needs.
    pub fn files(&self) -> impl Iterator<Item = &StaffFile> {
        [&self.source].into_iter().chain(&self.other_files)
    }

    /// An error that says that the program did `what`, at the place where the spec names it.
    pub fn error(&self, what: impl AsRef<str>) -> SpannedError {
        let message = format!("the {} {}", self.role.name(), what.as_ref());
        self.source.error(message)
    }
}

impl ProgramRole {
    /// The name of the program's table in a spec.
    pub fn name(self) -> &'static str {
        match self {
            Self::Generator => "generator",
            Self::Reference => "reference",
            Self::Checker => "checker",
        }
    }
}

impl ProgramLanguage {
    /// The language of the file with this name, if a program may be written in it.
    pub(super) fn of_file(file: &str) -> Option<Self> {
        match file.rsplit_once('.')?.1 {
            "rs" => Some(Self::Rust),
            "cpp" => Some(Self::Cpp),
            "py" => Some(Self::Python),
            _ => None,
        }
    }

    /// The language's name as people write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "Rust",
            Self::Cpp => "C++",
            Self::Python => "Python",
        }
    }
}

impl ProgramParameter {
    /// The type that its signature states for its elements, where `T` stands for `generic`.
    pub fn stated_element(&self, generic: Option<ElementType>) -> Option<ElementType> {
        match self.element? {
            StatedType::Fixed(element) => Some(element),
            StatedType::Generic => generic,
        }
    }
}

impl Meaning {
    /// Whether the program gives this value to the runner.
    pub fn is_result(self) -> bool {
        matches!(
            self,
            Self::GeneratedInput(_) | Self::Output(_) | Self::Complaint
        )
    }
}

impl Passing {
    /// Whether the function can change what it is passed.
    pub(super) fn is_writable(self) -> bool {
        matches!(
            self,
            Self::Array { writable: true } | Self::Borrowed { writable: true }
        )
    }
}
