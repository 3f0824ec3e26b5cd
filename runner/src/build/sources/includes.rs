//! Finds the files that a C++ or CUDA source may include, without running a preprocessor.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::text;
use crate::lines::normalise;

/// How a `#define` ends if its value is the name of a header.
const QUOTED_HEADER_ENDINGS: [&str; 3] = [".h\"", ".hpp\"", ".cuh\""];

/// Whatever a preprocessor line of `saved` puts in quotes or angle brackets, which also covers an
/// `#include` of a macro. Taking too much is harmless, since names that are no file are dropped.
pub fn included_files(saved: &[u8]) -> BTreeSet<String> {
    let text = text::decode_lossy(saved);
    let continued = continued_includes(&text);

    let mut names = BTreeSet::new();
    for line in text.lines().chain(continued.iter().map(String::as_str)) {
        if let Some((_, directive)) = line.split_once('#') {
            let enclosed = directive.split(['"', '<', '>']).skip(1).step_by(2);
            names.extend(enclosed.map(String::from));
        }
    }
    names
}

/// The places in a submission at which the includes of its file `path` could be found: beside that
/// file, and at the top of the submission.
pub fn candidates(path: &Path, saved: &[u8]) -> Vec<PathBuf> {
    let top = Path::new("");
    let mut folders = vec![path.parent().unwrap_or(top), top];
    folders.dedup();

    let mut candidates = Vec::new();
    for name in included_files(saved) {
        for folder in &folders {
            candidates.extend(normalise(&folder.join(&name)));
        }
    }
    candidates
}

/// The directives that name a header and that backslashes spread over several lines, each joined.
fn continued_includes(text: &str) -> Vec<String> {
    let mut includes = Vec::new();
    let mut joined = String::new();
    for line in text.lines() {
        if let Some(start) = line.trim_end().strip_suffix('\\') {
            joined += start;
        } else if !joined.is_empty() {
            joined += line;
            if names_a_header(&joined) {
                includes.push(joined.clone());
            }
            joined.clear();
        }
    }
    includes
}

/// Whether `line` is an `#include`, or a `#define` of a header's name. Other macros do not count,
/// since a stray file that one of them names would enter the hash that ledgers hold.
fn names_a_header(line: &str) -> bool {
    let Some(directive) = line.trim().strip_prefix('#') else {
        return false;
    };
    let directive = directive.trim_start();
    let ends_in_header = QUOTED_HEADER_ENDINGS
        .iter()
        .any(|ending| directive.ends_with(ending));
    directive.starts_with("include") || (directive.starts_with("define") && ends_in_header)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These names lead to the hashes of a submission's headers, which ledgers hold.
    #[test]
    fn the_names_that_a_source_includes_never_change() {
        let table: [(&str, &[&str]); 9] = [
            ("#include <vector>\n#include \"a.h\"", &["a.h", "vector"]),
            ("// #include \"old.h\"", &["old.h"]),
            ("#define NAME \"a.h\"\n#include NAME", &["a.h"]),
            ("#if A < B\nputs(\"a.h\");", &[" B"]),
            ("#include \\\r\n  \"a.h\"", &["a.h"]),
            ("# \\\ninclude \"fac\\\ntor.h\"", &["factor.h"]),
            ("#define NAME \\\n \"a.cuh\"", &["a.cuh"]),
            ("#define LOG \\\n fopen(\"log.txt\", \"w\")", &[]),
            ("// #include \\\n \"old.h\"", &[]),
        ];
        for (source, names) in table {
            let found = Vec::from_iter(included_files(source.as_bytes()));
            assert_eq!(found, names, "{source}");
        }
    }

    #[test]
    fn an_include_is_looked_for_beside_its_file_and_at_the_top_and_never_outside() {
        let header = b"#include \"a.h\"\n#include \"../b.h\"\n#include \"/etc/passwd\"";
        assert_eq!(
            candidates(Path::new("parts/outer.h"), header),
            ["b.h", "parts/a.h", "a.h"].map(PathBuf::from)
        );
    }
}
