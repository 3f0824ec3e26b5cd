//! What an object file defines and uses.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use object::{Object, ObjectSymbol, SymbolKind};

use super::libraries::{self, Library};
use crate::document::nearest;
use crate::error::{IoContext, Result};
use crate::outcome::{Finding, Kind};
use crate::spec::Signature;

/// Demangled.
pub struct Symbols {
    functions: Vec<String>,
    undefined: Vec<String>,
}

fn readable(symbol: &str) -> String {
    let demangled = cpp_demangle::Symbol::new(symbol)
        .ok()
        .filter(|_| symbol.starts_with("_Z"))
        .and_then(|symbol| symbol.demangle().ok());
    let name = demangled.unwrap_or_else(|| symbol.into());
    ["float", "double", "int"]
        .iter()
        .fold(name, |name, element| {
            name.replace(&format!(", std::allocator<{element}> >"), ">")
        })
}

fn is_of_driver(symbol: &str) -> bool {
    symbol
        .strip_prefix("cu")
        .is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

fn bare_name(function: &str) -> &str {
    function.split('(').next().unwrap_or(function)
}

impl Symbols {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).or_cannot_read(path)?;
        let file = object::File::parse(bytes.as_slice())
            .map_err(std::io::Error::other)
            .or_cannot_read(path)?;
        let names = |keep: fn(&object::Symbol) -> bool| {
            file.symbols()
                .filter(keep)
                .filter_map(|symbol| symbol.name().ok())
                .map(readable)
                .collect()
        };
        Ok(Self {
            functions: names(|symbol| {
                symbol.kind() == SymbolKind::Text
                    && symbol.is_global()
                    && !symbol.is_weak()
                    && symbol.is_definition()
            }),
            undefined: names(|symbol| symbol.is_undefined()),
        })
    }

    pub fn defines(&self, function: &str) -> bool {
        self.functions.iter().any(|own| own == function)
    }

    /// A C++ name is the student's own or the standard library's, whatever it starts with.
    pub fn c_imports(&self) -> impl Iterator<Item = &str> {
        self.undefined
            .iter()
            .map(String::as_str)
            .filter(|name| name.chars().all(|c| c == '_' || c.is_ascii_alphanumeric()))
    }

    /// Those that the object calls.
    pub fn toolkit_functions(&self) -> impl Iterator<Item = &str> {
        let is_of_runtime =
            |symbol: &str| symbol.starts_with("cuda") || symbol.starts_with("__cuda");
        self.c_imports().filter(move |symbol| {
            is_of_driver(symbol)
                || is_of_runtime(symbol)
                || libraries::with_function(symbol).is_some()
        })
    }

    /// As it is with `-rdc`.
    pub fn needs_device_link(&self) -> bool {
        self.c_imports()
            .any(|name| name.starts_with("__cudaRegisterLinkedBinary"))
    }

    /// Those of the toolkit that the object calls, each once.
    pub fn libraries(&self) -> impl Iterator<Item = &'static Library> {
        let called = self.c_imports().filter_map(libraries::with_function);
        called
            .map(|library| (library.name, library))
            .collect::<BTreeMap<_, _>>()
            .into_values()
    }

    pub fn calls_driver(&self) -> bool {
        self.c_imports().any(is_of_driver)
    }

    /// Why the glue's call finds no function here, if that is so.
    pub fn missing_entry(&self, glue: &Self, signature: &Signature) -> Option<Finding> {
        let name = signature.function.as_str();
        let wanted = glue
            .undefined
            .iter()
            .find(|symbol| bare_name(symbol) == name)
            .filter(|wanted| !self.functions.contains(wanted))?;
        let finding = Finding::new(
            Kind::MissingEntry,
            format!("the source does not define `{name}`"),
        )
        .note(format!("wanted: {}", signature.declaration));
        // nvcc gives each kernel a stub, which is named after the kernel's symbol.
        let is_kernel = |function: &str| {
            let name = bare_name(function);
            self.functions.iter().any(|stub| {
                stub.starts_with("__device_stub_")
                    && stub.contains(&format!("{}{name}", name.len()))
            })
        };
        let wants_kernel = signature.declaration.contains("__global__");
        let own = self
            .functions
            .iter()
            .filter(|function| !function.starts_with("__"));
        let own: Vec<_> = own
            .filter(|function| wants_kernel || bare_name(function) == name || !is_kernel(function))
            .collect();
        let in_namespace = || {
            own.iter()
                .map(|function| bare_name(function))
                .find(|other| other.ends_with(&format!("::{name}")))
        };
        let near = in_namespace()
            .or_else(|| nearest(name, own.iter().map(|function| bare_name(function))));
        let Some(found) = own
            .iter()
            .find(|function| Some(bare_name(function)) == near)
        else {
            let listed: Vec<_> = own
                .iter()
                .take(8)
                .map(|function| bare_name(function))
                .collect();
            let finding = if listed.is_empty() {
                finding
            } else {
                finding.note(format!("found:  {}", listed.join(", ")))
            };
            return Some(
                finding.help("define it as shown, not as `static`, `inline` or a template"),
            );
        };
        let (message, help) = match bare_name(found) {
            same if same == name && found.contains('(') != wanted.contains('(') => {
                let help = if found.contains('(') {
                    "put `extern \"C\"` before it"
                } else {
                    "remove `extern \"C\"`"
                };
                (format!("`{name}` has another linkage"), help.into())
            }
            same if same == name => (
                format!("`{name}` has other parameters"),
                "give it exactly the wanted parameter types".into(),
            ),
            other => (
                format!("the source defines `{other}`, not `{name}`"),
                format!("name it `{name}`, outside any namespace"),
            ),
        };
        Some(
            Finding { message, ..finding }
                .note(format!("found:  {found}"))
                .help(help),
        )
    }
}
