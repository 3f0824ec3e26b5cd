//! Finds the line of a submission's files that holds a piece of an OpenCL program.
//!
//! The compiler knows a program only as a string. In the files it may be a raw string, a run of
//! literals, a macro's argument or a `.cl` file. So both texts are stripped of all that such
//! quoting adds, and the piece is put where most of the text around it agrees.

use std::path::Path;

use crate::build::decode_utf16;
use crate::lines::Place;
use crate::worker::{KernelPosition, SourceFiles};

/// The names that Oclgrind's and NVIDIA's compilers give a program's own source.
const PROGRAM_NAMES: [&str; 2] = ["input.cl", "<kernel>"];

/// The most bytes that are compared on each side of a position.
const CONTEXT_BYTES: usize = 400;
/// With fewer bytes in common than this, host code could pass for the kernel.
const LEAST_AGREEMENT: usize = 16;
/// No more than this is searched of a file.
const MOST_BYTES_SEARCHED: usize = 1 << 20;

/// A byte that is left of a stripped text, and where it stood.
struct KeptByte {
    value: u8,
    line: u32,
    column: u32,
}

/// The line of `files` that holds `position` of the source `program`, if its text is there.
pub fn locate(position: &KernelPosition, program: &str, files: &SourceFiles) -> Option<Place> {
    if !PROGRAM_NAMES.contains(&position.file.as_str()) {
        return in_included_file(position, files);
    }
    let program = strip(program.as_bytes());
    let wanted = (position.line, position.column);
    let at = program
        .iter()
        .position(|it| (it.line, it.column) >= wanted)?;
    // An error such as a missing `;` lies just after the last byte of its line.
    let is_past_line = program[at].line > position.line;
    let at = at.checked_sub(usize::from(is_past_line))?;

    let mut best = None;
    let mut most_agreement = LEAST_AGREEMENT - 1;
    for (path, saved) in files {
        let file = strip(&decode_utf16(saved));
        for candidate in 0..file.len().min(MOST_BYTES_SEARCHED) {
            let agreement = agreement(program.split_at(at), file.split_at(candidate));
            if agreement > most_agreement {
                most_agreement = agreement;
                best = Some(place(path, file[candidate].line));
            }
        }
    }
    best
}

/// The one of `programs` whose line at `position` is the one that Oclgrind quotes.
pub fn program_quoted<'p>(position: &KernelPosition, programs: &'p [String]) -> Option<&'p str> {
    let index = position.line.checked_sub(1)? as usize;
    let values = |text: &str| Vec::from_iter(strip(text.as_bytes()).iter().map(|it| it.value));
    let quoted = values(&position.text);
    let has_line =
        |program: &&String| program.lines().nth(index).map(values) == Some(quoted.clone());
    programs.iter().find(has_line).map(String::as_str)
}

fn in_included_file(position: &KernelPosition, files: &SourceFiles) -> Option<Place> {
    let included = Path::new(&position.file);
    let path = files.keys().find(|path| included.ends_with(path))?;
    Some(place(path, position.line))
}

fn place(path: &Path, line: u32) -> Place {
    let file = path.display().to_string();
    Place { file, line }
}

/// How many bytes agree around a point in each of two texts, which are split at those points. It is
/// 0 unless the bytes at the points agree.
fn agreement(one: (&[KeptByte], &[KeptByte]), other: (&[KeptByte], &[KeptByte])) -> usize {
    let agree = |(left, right): &(&KeptByte, &KeptByte)| left.value == right.value;
    let onwards = one.1.iter().zip(other.1);
    let after = onwards.take(CONTEXT_BYTES).take_while(agree).count();
    if after == 0 {
        return 0;
    }
    let backwards = one.0.iter().rev().zip(other.0.iter().rev());
    after + backwards.take(CONTEXT_BYTES).take_while(agree).count()
}

/// `text` without its white space, quotation marks, backslashes, escaped line ends and tabs, and
/// what is not ASCII, which the journal spells as `?`.
fn strip(text: &[u8]) -> Vec<KeptByte> {
    let mut kept = Vec::new();
    for (line, bytes) in (1..).zip(text.split(|&byte| byte == b'\n')) {
        let mut is_escaped = false;
        for (column, &value) in (1..).zip(bytes) {
            let is_quoting = b"\"\\?".contains(&value) || (is_escaped && b"nrt".contains(&value));
            if value.is_ascii_graphic() && !is_quoting {
                kept.push(KeptByte {
                    value,
                    line,
                    column,
                });
            }
            is_escaped = value == b'\\';
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROGRAM: &str = "kernel void f(global float* y) {\n  barrier(1);\n  y[0] = 1;\n  \
                           barrier(1);\n  y[1] = 2;\n}";

    fn position(file: &str, line: u32, column: u32) -> KernelPosition {
        KernelPosition {
            file: file.into(),
            line,
            column,
            text: String::new(),
        }
    }

    fn line_in(saved: &[u8], program: &str, line: u32, column: u32) -> Option<u32> {
        let files = SourceFiles::from([("host.cpp".into(), saved.to_vec())]);
        Some(locate(&position("input.cl", line, column), program, &files)?.line)
    }

    #[test]
    fn a_repeated_line_is_found_however_the_kernel_is_quoted() {
        let each_line = |end: &str| PROGRAM.replace('\n', end);
        for quoted in [
            format!("R\"({PROGRAM})\""),
            format!("R\"({})\"", each_line("\r\n")),
            format!("\"{}\"", each_line("\\n\"\n    \"")),
            format!("\"{}\"", each_line("\\n\" \\\n    \"")),
            format!("\"{}\"", each_line(" \\n\\\n")),
        ] {
            let source = format!("void barrier(int);\nconst char* source = {quoted};");
            assert_eq!(
                line_in(source.as_bytes(), PROGRAM, 2, 3),
                Some(3),
                "{source}"
            );
            assert_eq!(
                line_in(source.as_bytes(), PROGRAM, 4, 3),
                Some(5),
                "{source}"
            );
            assert_eq!(
                line_in(source.as_bytes(), PROGRAM, 3, 12),
                Some(4),
                "{source}"
            );
        }
    }

    #[test]
    fn a_program_of_one_line_is_placed_by_its_column() {
        let program = PROGRAM.replace('\n', "");
        let column = program.find("y[1]").unwrap() as u32 + 1;
        let source = format!("STRINGIFY({PROGRAM})");
        assert_eq!(line_in(source.as_bytes(), &program, 1, column), Some(5));
    }

    #[test]
    fn a_comment_in_another_code_page_shifts_nothing() {
        let saved = [b"// \xcf\xf0\xe8\n".as_slice(), PROGRAM.as_bytes()].concat();
        let program = format!("// ???\n{PROGRAM}");
        assert_eq!(line_in(&saved, &program, 5, 3), Some(5));
    }

    #[test]
    fn a_kernel_that_is_put_together_at_run_time_has_no_line() {
        assert_eq!(line_in(b"float y[2];\ny[1] = 2;", PROGRAM, 5, 3), None);
        assert_eq!(line_in(PROGRAM.as_bytes(), PROGRAM, 99, 1), None);
    }

    #[test]
    fn an_included_file_is_named_as_it_is() {
        let files = SourceFiles::from([("kernels/common.cl".into(), Vec::new())]);
        let found = locate(&position("./kernels/common.cl", 7, 1), PROGRAM, &files);
        assert_eq!(found, Some(place(Path::new("kernels/common.cl"), 7)));
    }
}
