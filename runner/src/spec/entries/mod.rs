//! Entry points: the function that each kind of submission must define, and how it is called.

mod bindings;
mod cpp_signature;
mod entry_point;
mod form;
mod fragment;
mod python_signature;
mod signature;
mod validate;

pub use entry_point::{Binding, EntryPoint, Form};
pub use signature::Signature;
pub use validate::build_entries;
