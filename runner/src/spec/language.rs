//! The languages that a submission can be written in, and what each means for a spec.
//!
//! To add a language, give it a variant of [`Language`] and a row in `Language::traits`. How it is
//! built and run is the business of its toolchain, in `build`.

use serde::{Deserialize, Serialize};

use crate::array::ElementType;

/// The language of an entry point's source file, which the file's extension decides, but for OpenCL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// C++ that runs on the CPU.
    Cpp,
    /// CUDA C++.
    Cuda,
    /// Python, with a package that reaches the GPU.
    Python,
    /// C++ that runs kernels through OpenCL: a `.cpp` file of a task that requires that.
    OpenCl,
}

/// The grammar in which a spec writes an entry point's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignatureSyntax {
    /// A C++ declaration, which states the type of every parameter.
    Cpp,
    /// A Python `def`, whose parameters take their types from the spec.
    Python,
}

/// One row of the table of languages. Each field is described at the method that reads it.
struct LanguageTraits {
    name: &'static str,
    extension: &'static str,
    syntax: SignatureSyntax,
    needs_gpu: bool,
    is_compiled: bool,
    takes_device_pointers: bool,
    has_shaped_arrays: bool,
    missing_types: &'static [ElementType],
}

impl Language {
    /// The languages that have an extension of their own, as messages and the schema list them.
    pub const ALL: [Self; 3] = [Self::Cuda, Self::Cpp, Self::Python];

    fn traits(self) -> LanguageTraits {
        match self {
            Self::Cpp => LanguageTraits {
                name: "C++",
                extension: "cpp",
                syntax: SignatureSyntax::Cpp,
                needs_gpu: false,
                is_compiled: true,
                takes_device_pointers: false,
                has_shaped_arrays: false,
                missing_types: &[ElementType::F16, ElementType::Bf16],
            },
            Self::OpenCl => LanguageTraits {
                needs_gpu: true,
                ..Self::Cpp.traits()
            },
            Self::Cuda => LanguageTraits {
                name: "CUDA",
                extension: "cu",
                syntax: SignatureSyntax::Cpp,
                needs_gpu: true,
                is_compiled: true,
                takes_device_pointers: true,
                has_shaped_arrays: false,
                missing_types: &[],
            },
            Self::Python => LanguageTraits {
                name: "Python",
                extension: "py",
                syntax: SignatureSyntax::Python,
                needs_gpu: true,
                is_compiled: false,
                takes_device_pointers: false,
                has_shaped_arrays: true,
                missing_types: &[],
            },
        }
    }

    /// The language of the source file with this name, if the runner knows its extension.
    pub fn of_file(file: &str) -> Option<Self> {
        let (_, extension) = file.rsplit_once('.')?;
        Self::ALL
            .into_iter()
            .find(|language| language.extension() == extension)
    }

    /// The language's name as people write it, such as `C++`.
    pub fn name(self) -> &'static str {
        self.traits().name
    }

    /// The extension of the language's source files, without the dot.
    pub fn extension(self) -> &'static str {
        self.traits().extension
    }

    /// The grammar of the language's signatures.
    pub fn syntax(self) -> SignatureSyntax {
        self.traits().syntax
    }

    /// Whether a submission in this language needs a GPU, real or emulated.
    pub fn needs_gpu(self) -> bool {
        self.traits().needs_gpu
    }

    /// Whether its code reaches the GPU through CUDA, so that CUPTI and NVIDIA's tools see it.
    pub fn uses_cuda(self) -> bool {
        self.needs_gpu() && self != Self::OpenCl
    }

    /// Whether this language is compiled ahead of time, and so takes compiler flags.
    pub fn is_compiled(self) -> bool {
        self.traits().is_compiled
    }

    /// Whether a function in this language may take raw pointers to device memory.
    pub fn takes_device_pointers(self) -> bool {
        self.traits().takes_device_pointers
    }

    /// Whether arrays reach this language with their shapes, so that `flat` has a meaning.
    pub fn has_shaped_arrays(self) -> bool {
        self.traits().has_shaped_arrays
    }

    /// Whether this language has a type for elements of type `element`.
    pub fn can_pass(self, element: ElementType) -> bool {
        !self.traits().missing_types.contains(&element)
    }
}

/// Compiler flags for each compiled language: the `[flags]` table of course.toml.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flags {
    cpp: Vec<String>,
    cuda: Vec<String>,
}

impl Flags {
    /// The flags for sources in `language`. A language that is not compiled has none.
    pub fn of(&self, language: Language) -> &[String] {
        match language {
            Language::Cpp | Language::OpenCl => &self.cpp,
            Language::Cuda => &self.cuda,
            Language::Python => &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_extension_decides_the_language() {
        for (file, language) in [
            ("gelu.cpp", Some(Language::Cpp)),
            ("gelu.cpp.cu", Some(Language::Cuda)),
            ("gelu.py", Some(Language::Python)),
            ("gelu.c", None),
            ("gelu.CU", None),
            ("cu", None),
        ] {
            assert_eq!(Language::of_file(file), language, "{file}");
        }
    }
}
