//! The signature of an entry point, in whichever language.

use crate::document::{Span, SpannedError};
use crate::spec::stated_type::StatedType;

/// A function's signature as a handout gives it.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The signature as the spec wrote it, without a last `;` or `:`.
    pub text: String,
    /// The signature without default arguments, which C++ lets only one declaration state.
    pub declaration: String,
    /// The function's name, with its namespaces, as in `lab::scan`.
    pub function: String,
    /// Whether the function is `__global__`.
    pub is_kernel: bool,
    /// Whether the function is a template over `T`.
    pub is_template: bool,
    /// The type of a C++ function, as in `void(const float* x, int n)`. It is empty for Python.
    pub function_type: String,
    pub returns: ParameterType,
    pub parameters: Vec<SignatureParameter>,
}

#[derive(Clone, Debug)]
pub struct SignatureParameter {
    pub name: String,
    pub kind: ParameterType,
    /// The type as it was written.
    pub spelling: String,
    /// Where the name is in the spec.
    pub span: Span,
}

/// The type of a parameter, or of what a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterType {
    Void,
    /// A `std::vector`.
    Vector(StatedType),
    Pointer {
        element: StatedType,
        /// This is false for a pointer to `const`.
        writable: bool,
    },
    Scalar(StatedType),
    /// A Python value with no annotation that the runner knows. The spec says what it is.
    Untyped,
    /// A Python value that is annotated as a NumPy array.
    NdArray,
    /// A Python value that is annotated as a PyTorch tensor.
    Tensor,
}

impl Signature {
    /// That of a program's `main`. The runner passes it no arrays and takes no result.
    pub(super) fn of_main() -> Self {
        Self {
            text: "int main()".into(),
            declaration: "int main()".into(),
            function: "main".into(),
            is_kernel: false,
            is_template: false,
            function_type: "int()".into(),
            returns: ParameterType::Void,
            parameters: Vec::new(),
        }
    }

    /// The types of the parameters, and then of the result.
    pub(super) fn types(&self) -> impl Iterator<Item = ParameterType> {
        let parameters = self.parameters.iter().map(|parameter| parameter.kind);
        parameters.chain([self.returns])
    }

    /// Whether some parameter has a type that passes `test`.
    pub(super) fn takes(&self, test: fn(ParameterType) -> bool) -> bool {
        self.parameters.iter().any(|parameter| test(parameter.kind))
    }

    pub(in crate::spec) fn has_parameter(&self, name: &str) -> bool {
        self.parameters.iter().any(|each| each.name == name)
    }

    /// Whether the function is declared as `extern "C"`.
    pub fn has_c_linkage(&self) -> bool {
        self.declaration.contains("\"C\"")
    }

    /// Whether the function returns a value.
    pub fn returns_value(&self) -> bool {
        self.returns != ParameterType::Void
    }

    /// The function's name without its namespaces.
    pub fn unqualified_name(&self) -> &str {
        self.function.rsplit("::").next().unwrap_or(&self.function)
    }

    /// The C++ that declares the function for the first time, inside its namespace if it has one.
    pub fn prototype(&self) -> String {
        let Some((namespace, name)) = self.function.rsplit_once("::") else {
            return format!("{};", self.declaration);
        };
        let declaration = self.declaration_as(name);
        format!("namespace {namespace} {{\n{declaration};\n}}  // namespace {namespace}")
    }

    /// Gives the function another name, in the declaration too.
    pub(super) fn rename(&mut self, function: &str) {
        self.declaration = self.declaration_as(function);
        self.function = function.into();
    }

    fn declaration_as(&self, function: &str) -> String {
        let mut declaration = self.declaration.clone();
        // The old name may also be part of a type or a parameter, but only it has a `(` after it.
        for (start, old) in self.declaration.match_indices(&self.function) {
            let end = start + old.len();
            if self.declaration[end..].trim_start().starts_with('(') {
                declaration.replace_range(start..end, function);
                break;
            }
        }
        declaration
    }
}

impl SignatureParameter {
    /// An error that points at the parameter's name.
    pub(super) fn error(&self, message: impl Into<String>) -> SpannedError {
        SpannedError::new(self.span.clone(), message)
    }
}

impl ParameterType {
    /// The type of its elements, if it states one.
    pub fn stated(self) -> Option<StatedType> {
        match self {
            Self::Vector(element) | Self::Pointer { element, .. } | Self::Scalar(element) => {
                Some(element)
            }
            Self::Void | Self::Untyped | Self::NdArray | Self::Tensor => None,
        }
    }
}
