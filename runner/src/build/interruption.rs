//! Tells a compiler that the machine stopped from one that refused a source.
//!
//! A compiler's driver reports the death of its child only in words, and a source can put any words into the log:
//! through `#error`, `#line`, `static_assert` or a name. But a source that fails always earns an error of its own.
//! So words of an interruption are believed only in a log that holds no such error.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use glob::Pattern;

use crate::error::Error;
use crate::outcome::{Finding, Kind};

const INTERRUPTED: &str = "the compiler was interrupted";

/// Whole lines. Each that holds one of `ERROR_MARKS` ends in words that no source can put there.
const OUT_OF_MEMORY: [&str; 11] = [
    "virtual memory exhausted*",
    "*out of memory allocating *",
    "*: memory exhausted",
    "*: Cannot allocate memory",
    "*: fatal error: *: Cannot allocate memory",
    "*: catastrophic error: out of memory",
    "Catastrophic error: out of memory",
    "LLVM ERROR: out of memory",
    "* fatal   : Memory allocation failure",
    "terminate called after throwing an instance of 'std::bad_alloc'",
    "*: failed to map segment from shared object",
];
const OUT_OF_DISK: [&str; 8] = [
    "*: No space left on device",
    "*: Disk quota exceeded",
    "*: fatal error: *: No space left on device",
    "*: fatal error: *: Disk quota exceeded",
    "*: catastrophic error: *: No space left on device",
    "*: catastrophic error: *: Disk quota exceeded",
    "*: Fatal error: *: 'No space left on device'",
    "*: Fatal error: *: 'Disk quota exceeded'",
];
const STOPPED: [&str; 11] = [
    "*: fatal error: * signal terminated program cc1plus",
    "*: fatal error: * signal terminated program cc1",
    "*: fatal error: * signal terminated program as",
    "*: fatal error: * signal terminated program collect2",
    "*: fatal error: * signal terminated program lto1",
    "*: fatal error: cannot execute *: Resource temporarily unavailable",
    "collect2: fatal error: ld terminated with signal *",
    "*internal compiler error: *",
    "nvcc error   : * died due to signal *",
    "*: error while loading shared libraries: *",
    // NVIDIA's front end says only this at SIGTERM.
    "Compilation terminated.",
];
/// One of these, in some letter case, is in each error that a tool reports about a source.
const ERROR_MARKS: [&str; 12] = [
    ": error:",
    ": error #",
    ": fatal error:",
    ": catastrophic error:",
    ": sorry, unimplemented",
    "ptxas error",
    "nvlink error",
    "; error ",
    " fatal   :",
    "undefined reference to",
    "multiple definition of",
    ": relocation ",
];
/// It follows whatever stopped the linker.
const LINKER_FAILED: &str = "collect2: error: ld returned 1 exit status";

pub fn error(reason: &str, help: &str) -> Error {
    Error::machine(format!("{INTERRUPTED}: {reason}"), help)
}

/// Whether this build could go better with the machine to itself.
pub fn is_interruption(finding: &Finding) -> bool {
    finding.kind == Kind::Machine && finding.message.starts_with(INTERRUPTED)
}

/// Why a compiler that failed so was stopped by the machine, if it was.
pub fn find(status: ExitStatus, log: &str) -> Option<Error> {
    const TRY_AGAIN: &str = "see whether the machine is short of memory, or something ends its processes; then try again";
    // That limit is one of the course's, and a source with a huge array passes it.
    if log.contains("File size limit exceeded") {
        return None;
    }
    // nvcc runs its tools through a shell, and passes on the status that a shell gives for a signal.
    let through_shell = status
        .code()
        .map(|code| code - 128)
        .filter(|signal| (1..=libc::SIGRTMAX()).contains(signal));
    if let Some(signal) = status.signal().or(through_shell) {
        return Some(error(
            &format!("it was ended by signal {signal}"),
            TRY_AGAIN,
        ));
    }
    // g++ says nothing of a child that SIGPIPE ended.
    if log.trim().is_empty() {
        return Some(error("it failed without a word", TRY_AGAIN));
    }
    let all_signs = [OUT_OF_MEMORY.as_slice(), &OUT_OF_DISK, &STOPPED].concat();
    let is_about_source =
        |line: &str| marks_in(line) > 0 && line != LINKER_FAILED && !is_one_of(&all_signs, line);
    if log.lines().any(is_about_source) {
        return None;
    }
    let said = |signs: &[&str]| log.lines().find(|line| is_one_of(signs, line));
    if let Some(line) = said(&OUT_OF_MEMORY) {
        return Some(error(
            &format!("it ran out of memory: {line}"),
            "close other programs, then try again",
        ));
    }
    if let Some(line) = said(&OUT_OF_DISK) {
        return Some(error(line, "free some disk space, then try again"));
    }
    said(&STOPPED).map(|line| error(line, TRY_AGAIN))
}

fn marks_in(text: &str) -> usize {
    let text = text.to_lowercase();
    ERROR_MARKS
        .iter()
        .map(|mark| text.matches(mark).count())
        .sum()
}

/// A line with more marks than the sign has is an error that quotes the sign.
fn is_one_of(signs: &[&str], line: &str) -> bool {
    let marks = marks_in(line);
    signs.iter().any(|sign| {
        marks <= marks_in(sign) && Pattern::new(sign).is_ok_and(|sign| sign.matches(line))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_the_machines(exit_status: i32, log: &str) -> bool {
        find(ExitStatus::from_raw(exit_status << 8), log).is_some()
    }

    #[test]
    fn a_tool_that_the_machine_stopped_is_known_by_its_status_or_its_last_words() {
        for (status, log) in [
            (
                1,
                "g++: fatal error: Killed signal terminated program cc1plus\ncompilation terminated.\n",
            ),
            (
                1,
                "a.cpp:3:9: warning: unused variable 'error'\ngcc: fatal error: Interrupt signal terminated program as",
            ),
            (
                4,
                "g++: internal compiler error: Hangup signal terminated program cc1plus\n",
            ),
            (
                1,
                "a.cpp:7:1: internal compiler error: Segmentation fault\n",
            ),
            (
                1,
                "collect2: fatal error: ld terminated with signal 13 [Broken pipe]\n",
            ),
            (
                1,
                "/usr/bin/ld: final link failed: Disk quota exceeded\ncollect2: error: ld returned 1 exit status\n",
            ),
            (
                1,
                "a.cpp:9:1: fatal error: error writing to ../cc.s: No space left on device\n",
            ),
            (
                1,
                "\ncc1plus: out of memory allocating 65536 bytes after a total of 1048576 bytes\n",
            ),
            (
                4,
                "/usr/include/c++/12/limits(863): catastrophic error: out of memory\n\nCompilation terminated.\n",
            ),
            (255, "ptxas fatal   : Memory allocation failure\n"),
            (4, "\nCompilation terminated.\n"),
            (143, "Terminated\n"),
            (2, ""),
        ] {
            assert!(is_the_machines(status, log), "{log}");
        }
    }

    #[test]
    fn the_same_words_from_a_source_are_not_believed() {
        for log in [
            "a.cpp: In function 'int CountKilled()':\na.cpp:2:28: error: 'missing' was not declared in this scope\n",
            "a.cpp:1:2: error: #error g++: fatal error: Killed signal terminated program cc1plus\n",
            "a.cpp:1:1: error: static assertion failed: \nvirtual memory exhausted: Cannot allocate memory\n",
            "g++: error: Killed signal terminated program cc1plus\n",
            "a.cpp:1:2: error: #error write: No space left on device\n",
            "a.cpp:1:10: fatal error: internal compiler error: .h: No such file or directory\n",
            "a.cu(3): catastrophic error: cannot open source file \"b.h\"\n\nCompilation terminated.\n",
            "/usr/bin/ld: a.cpp:4: undefined reference to `x\nld: memory exhausted\n'\n",
            "g++: internal compiler error: File size limit exceeded signal terminated program as\n",
            "ptxas error   : Entry function 'Killed' uses too much shared data\n",
        ] {
            assert!(!is_the_machines(1, log), "{log}");
        }
    }
}
