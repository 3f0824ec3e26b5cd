//! Entry points: the function that each kind of submission must define, and how it is called.

mod adapter;
mod bindings;
mod cpp_code;
mod cpp_signature;
mod entry_files;
mod entry_point;
mod form;
mod fragment;
mod python_signature;
mod signature;
mod validate;

pub use cpp_code::CppCode;
pub(super) use cpp_signature::{
    element_words, parse_cpp_signature, parse_parameter as parse_cpp_parameter,
};
pub use entry_files::{EntryFiles, file_name, place_among_students_files};
pub use entry_point::{Binding, EntryPoint, Form};
pub(super) use fragment::SignatureFragment;
pub(super) use python_signature::parse_python_signature;
pub(super) use signature::ParameterType;
pub use signature::Signature;
pub use validate::build_entries;
