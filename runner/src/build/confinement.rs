pub use super::compiler::Confinement;
