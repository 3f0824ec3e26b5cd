//! Which rule a library's function or file falls under.

use crate::spec::Rule;

/// A library that a rule can name.
struct RuledLibrary {
    rule: Rule,
    /// How the names of its functions start.
    function_prefix: &'static str,
    /// How the name of its file starts, if loading that file counts as using the library.
    file_prefix: Option<&'static str>,
}

const LIBRARIES: [RuledLibrary; 7] = [
    RuledLibrary {
        rule: Rule::Openmp,
        function_prefix: "GOMP_",
        file_prefix: None,
    },
    RuledLibrary {
        rule: Rule::Cublas,
        function_prefix: "cublas",
        file_prefix: Some("libcublas"),
    },
    RuledLibrary {
        rule: Rule::Cufft,
        function_prefix: "cufft",
        file_prefix: Some("libcufft"),
    },
    RuledLibrary {
        rule: Rule::Curand,
        function_prefix: "curand",
        file_prefix: Some("libcurand"),
    },
    RuledLibrary {
        rule: Rule::Cusolver,
        function_prefix: "cusolver",
        file_prefix: Some("libcusolver"),
    },
    RuledLibrary {
        rule: Rule::Cusparse,
        function_prefix: "cusparse",
        file_prefix: Some("libcusparse"),
    },
    RuledLibrary {
        rule: Rule::Opencl,
        function_prefix: "cl",
        file_prefix: Some("libOpenCL"),
    },
];

/// A function with one of these words in its name computes nothing.
const HOUSEKEEPING: [&str; 8] = [
    "Create", "Destroy", "Set", "Get", "Init", "Plan", "Estimate", "Seeds",
];

/// The rule about the library that the function with this name belongs to.
pub fn rule_of_function(name: &str) -> Option<Rule> {
    let is_its_library = |library: &&RuledLibrary| name.starts_with(library.function_prefix);
    let library = LIBRARIES.iter().find(is_its_library)?;
    // The C library has `clock` and `close`, and in OpenCL's names a capital follows the prefix.
    let rest = &name[library.function_prefix.len()..];
    if library.rule == Rule::Opencl && !rest.starts_with(char::is_uppercase) {
        return None;
    }
    Some(library.rule)
}

/// The rule about the library whose file has this name.
pub fn rule_of_file(name: &str) -> Option<Rule> {
    let is_its_library = |library: &&RuledLibrary| {
        let prefix = library.file_prefix;
        prefix.is_some_and(|prefix| name.starts_with(prefix))
    };
    Some(LIBRARIES.iter().find(is_its_library)?.rule)
}

/// How the name of the file starts of the library that `rule` is about, or else of each library.
pub fn library_files(rule: Option<Rule>) -> Vec<&'static str> {
    let libraries = LIBRARIES.iter();
    let chosen = libraries.filter(|library| rule.is_none_or(|rule| library.rule == rule));
    chosen.filter_map(|library| library.file_prefix).collect()
}

/// Whether the function with this name only sets a library up, or tidies up after it.
pub fn is_housekeeping(function: &str) -> bool {
    match rule_of_function(function) {
        // No call shows work by itself, since a launch may be refused.
        Some(Rule::Opencl) => true,
        // Any other construct runs on one thread, unless it is in a region that one of these starts.
        Some(Rule::Openmp) => {
            !function.starts_with("GOMP_parallel") && !function.starts_with("GOMP_teams")
        }
        _ => HOUSEKEEPING.iter().any(|word| function.contains(word)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_c_library_has_no_function_of_opencls() {
        assert_eq!(rule_of_function("clFinish"), Some(Rule::Opencl));
        for name in ["clock_gettime", "close", "clearerr", "cl"] {
            assert_eq!(rule_of_function(name), None, "{name}");
        }
    }
}
