//! A validated `[[entry]]`.

use std::path::Path;

use serde::Serialize;

use super::entry_files::{self, EntryFiles};
use super::signature::Signature;
use crate::array::ElementType;
use crate::spec::language::Language;
use crate::spec::stated_type::StatedType;

/// A file that may be handed in for a task, and the function that it must define.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// The name of the source file, such as `solution.cu`.
    pub file: String,
    pub language: Language,
    pub form: Form,
    pub signature: Signature,
    /// The student's further sources, and the files that the staff add.
    pub files: EntryFiles,
    /// What is passed for each parameter of the signature.
    pub bindings: Vec<Binding>,
    /// The numbers of the outputs that are no parameter, in the order in which they are returned.
    pub returned: Vec<usize>,
    /// The types that a template is built for. This is empty for any other function.
    pub types: Vec<ElementType>,
    /// The compiler flags that the spec adds to the course's.
    pub flags: Vec<String>,
    /// Whether a language whose arrays have shapes gets each array in one dimension.
    pub flat: bool,
}

/// How arrays reach an entry point. Its signature and its `memory` decide that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// A C++ function takes `std::vector`s in host memory, and returns its result.
    Vectors,
    /// A C++ function takes pointers to host memory.
    HostPointers,
    /// A host function takes pointers to device memory.
    DevicePointers,
    /// The runner launches a `__global__` function, which takes pointers to device memory.
    Kernel,
    /// A Python function takes NumPy arrays in host memory.
    Numpy,
    /// A Python function takes PyTorch tensors in device memory.
    Tensors,
}

/// What the runner passes for one parameter of an entry point. Inputs and outputs are numbered in
/// the spec's order.
#[derive(Clone, Debug)]
pub enum Binding {
    /// An array. One that is changed in place is both an input and an output.
    Array {
        input: Option<usize>,
        output: Option<usize>,
    },
    /// An input of one number, passed by value.
    Scalar { input: usize },
    /// One of the case's sizes, passed as an integer of type `element`.
    Size { name: String, element: ElementType },
}

impl Form {
    /// Whether the arrays are in device memory that the runner owns.
    pub fn on_device(self) -> bool {
        matches!(self, Self::DevicePointers | Self::Kernel | Self::Tensors)
    }

    /// Whether each array that is passed lies between two guard zones.
    pub fn has_guard_zones(self) -> bool {
        self.on_device() || self == Self::HostPointers
    }
}

impl EntryPoint {
    /// The `main` of a CUDA program that belongs to no task, and whose first source is `file`.
    pub fn of_program(file: String) -> Self {
        Self {
            file,
            language: Language::Cuda,
            form: Form::HostPointers,
            signature: Signature::of_main(),
            files: EntryFiles::of_program(),
            bindings: Vec::new(),
            returned: Vec::new(),
            types: Vec::new(),
            flags: Vec::new(),
            flat: false,
        }
    }

    /// Whether it is the `main` of a program that belongs to no task.
    pub fn is_program(&self) -> bool {
        self.files.runs_main && self.files.adapter.is_none()
    }

    /// The name of the header that goes with a C++ or CUDA source.
    pub fn header(&self) -> String {
        let header = Path::new(&self.file).with_extension("h");
        header.display().to_string()
    }

    /// The same entry point, for a function of another name.
    pub fn calling(&self, function: &str) -> Self {
        let mut entry = self.clone();
        entry.signature.rename(function);
        entry
    }

    /// Whether a student's source at `path` is one that its toolchain compiles by itself.
    pub fn compiles(&self, path: &Path) -> bool {
        self.language.is_compiled() && entry_files::is_source_for(self.language, path)
    }

    /// Whether its C++ signature has the type `element`, by name or as a template's type.
    pub fn uses(&self, element: ElementType) -> bool {
        let mut stated_types = self.signature.types().filter_map(|kind| kind.stated());
        self.types.contains(&element)
            || stated_types.any(|stated| stated == StatedType::Fixed(element))
    }
}
