//! Tells a compiler that the machine stopped from one that refused a source.
//!
//! A compiler's driver reports the death of its child only in words, and a source can put any words
//! into the log: through `#error`, `#line`, `static_assert` or a name. But a source that fails
//! always earns an error of its own. So words of an interruption are believed only in a log that
//! holds no such error.
//!
//! The signs of an interruption are glob patterns for whole lines. Each that holds one of
//! `ERROR_MARKS` ends in words that no source can put there.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use glob::Pattern;

use crate::error::Error;

/// The signs that a tool ran out of memory.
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

/// The signs that a tool could not write for want of space.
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

/// The signs that a tool was killed, crashed, or could not start.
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

/// This line follows whatever stopped the linker, so it is no error about the source.
const LINKER_FAILED: &str = "collect2: error: ld returned 1 exit status";

/// A shell adds this to the number of the signal that ended a program, to give an exit status.
const SHELL_SIGNAL_BASE: i32 = 128;

/// How the machine stopped a compiler. Each `line` is the line of the log that tells of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// The compiler was ended by the signal of this number.
    Signal(i32),
    /// The compiler failed and printed nothing.
    Silent,
    /// One of the compiler's tools ran out of memory.
    OutOfMemory { line: String },
    /// One of the compiler's tools found the disk full.
    OutOfDisk { line: String },
    /// One of the compiler's tools was killed, crashed, or could not start.
    ToolStopped { line: String },
    /// The compiler `used` less than its limit of processor time in all the time that was `waited`.
    Starved { used: Duration, waited: Duration },
}

/// How the machine stopped a compiler that failed with this `status` and this `log`, if it did.
pub fn find(status: ExitStatus, log: &str) -> Option<Interruption> {
    // That limit is one of the course's, and a source with a huge array goes over it.
    if log.contains("File size limit exceeded") {
        return None;
    }
    if let Some(signal) = ending_signal(status) {
        return Some(Interruption::Signal(signal));
    }
    // g++ says nothing of a child that SIGPIPE ended.
    if log.trim().is_empty() {
        return Some(Interruption::Silent);
    }
    if log.lines().any(is_error_about_source) {
        return None;
    }

    let line_with = |signs: &[&str]| {
        let line = log.lines().find(|line| is_one_of(signs, line));
        line.map(String::from)
    };
    if let Some(line) = line_with(&OUT_OF_MEMORY) {
        return Some(Interruption::OutOfMemory { line });
    }
    if let Some(line) = line_with(&OUT_OF_DISK) {
        return Some(Interruption::OutOfDisk { line });
    }
    line_with(&STOPPED).map(|line| Interruption::ToolStopped { line })
}

impl From<Interruption> for Error {
    fn from(interruption: Interruption) -> Self {
        let help = match interruption {
            Interruption::OutOfMemory { .. } => "close other programs, then try again",
            Interruption::OutOfDisk { .. } => "free some disk space, then try again",
            Interruption::Starved { .. } => {
                "try again when the machine and its disks are less busy"
            }
            Interruption::Signal(_) | Interruption::Silent | Interruption::ToolStopped { .. } => {
                "see whether the machine is short of memory, or something ends its processes; \
                 then try again"
            }
        };
        let reason = match interruption {
            Interruption::Signal(signal) => format!("it was ended by signal {signal}"),
            Interruption::Silent => "it failed without a word".into(),
            Interruption::OutOfMemory { line } => format!("it ran out of memory: {line}"),
            Interruption::OutOfDisk { line } | Interruption::ToolStopped { line } => line,
            Interruption::Starved { used, waited } => format!(
                "it got only {:.1} s of processor time in {:.0} s",
                used.as_secs_f64(),
                waited.as_secs_f64()
            ),
        };
        Error::machine(format!("the compiler was interrupted: {reason}"), help)
    }
}

fn ending_signal(status: ExitStatus) -> Option<i32> {
    if let Some(signal) = status.signal() {
        return Some(signal);
    }
    // nvcc runs its tools through a shell, and passes on the status that the shell gives.
    let signal = status.code()? - SHELL_SIGNAL_BASE;
    if signal < 1 || signal > libc::SIGRTMAX() {
        return None;
    }
    Some(signal)
}

fn is_error_about_source(line: &str) -> bool {
    if count_error_marks(line) == 0 || line == LINKER_FAILED {
        return false;
    }
    let all_signs: [&[&str]; 3] = [&OUT_OF_MEMORY, &OUT_OF_DISK, &STOPPED];
    !all_signs.iter().any(|signs| is_one_of(signs, line))
}

/// Whether `line` is one of `signs`. A line with more error marks than the sign has is not: it is
/// an error that quotes the sign.
fn is_one_of(signs: &[&str], line: &str) -> bool {
    let marks_in_line = count_error_marks(line);
    signs.iter().any(|sign| {
        let pattern = Pattern::new(sign).expect("each sign is a valid pattern");
        marks_in_line <= count_error_marks(sign) && pattern.matches(line)
    })
}

fn count_error_marks(text: &str) -> usize {
    let text = text.to_lowercase();
    ERROR_MARKS
        .iter()
        .map(|mark| text.matches(mark).count())
        .sum()
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;

    fn find_after_exit(code: i32, log: &str) -> Option<Interruption> {
        find(ExitStatus::from_raw(code << 8), log)
    }

    #[test]
    fn every_sign_is_a_valid_pattern() {
        for sign in [OUT_OF_MEMORY.as_slice(), &OUT_OF_DISK, &STOPPED].concat() {
            assert!(Pattern::new(sign).is_ok(), "{sign}");
        }
    }

    #[test]
    fn a_signal_is_known_by_the_exit_status() {
        let killed = ExitStatus::from_raw(libc::SIGKILL);
        assert_eq!(
            find(killed, "a.cpp:1:1: error: x"),
            Some(Interruption::Signal(9))
        );
        assert_eq!(
            find_after_exit(143, "Terminated"),
            Some(Interruption::Signal(15))
        );
        assert_eq!(find_after_exit(255, "Terminated"), None);
    }

    #[test]
    fn a_tool_that_the_machine_stopped_is_known_by_its_log() {
        let mut errors = String::new();
        for log in [
            "g++: fatal error: Killed signal terminated program cc1plus\ncompilation terminated.\n",
            "a.cpp:3:9: warning: unused variable 'error'\n\
             gcc: fatal error: Interrupt signal terminated program as",
            "g++: internal compiler error: Hangup signal terminated program cc1plus\n",
            "a.cpp:7:1: internal compiler error: Segmentation fault\n",
            "collect2: fatal error: ld terminated with signal 13 [Broken pipe]\n",
            "/usr/bin/ld: final link failed: Disk quota exceeded\n\
             collect2: error: ld returned 1 exit status\n",
            "a.cpp:9:1: fatal error: error writing to ../cc.s: No space left on device\n",
            "\ncc1plus: out of memory allocating 65536 bytes after a total of 1048576 bytes\n",
            "/usr/include/c++/12/limits(863): catastrophic error: out of memory\n\n\
             Compilation terminated.\n",
            "ptxas fatal   : Memory allocation failure\n",
            "\nCompilation terminated.\n",
            "",
        ] {
            let error = Error::from(find_after_exit(1, log).expect(log));
            writeln!(errors, "{error}\n  help: {}", error.help.as_ref().unwrap()).unwrap();
        }
        insta::assert_snapshot!("interruptions", errors);
    }

    #[test]
    fn the_same_words_from_a_source_are_not_believed() {
        for log in [
            "a.cpp: In function 'int CountKilled()':\n\
             a.cpp:2:28: error: 'missing' was not declared in this scope\n",
            "a.cpp:1:2: error: #error g++: fatal error: Killed signal terminated program cc1plus\n",
            "a.cpp:1:1: error: static assertion failed: \n\
             virtual memory exhausted: Cannot allocate memory\n",
            "g++: error: Killed signal terminated program cc1plus\n",
            "a.cpp:1:2: error: #error write: No space left on device\n",
            "a.cpp:1:10: fatal error: internal compiler error: .h: No such file or directory\n",
            "a.cu(3): catastrophic error: cannot open source file \"b.h\"\n\n\
             Compilation terminated.\n",
            "/usr/bin/ld: a.cpp:4: undefined reference to `x\nld: memory exhausted\n'\n",
            "g++: internal compiler error: File size limit exceeded signal terminated program as\n",
            "ptxas error   : Entry function 'Killed' uses too much shared data\n",
        ] {
            assert_eq!(find_after_exit(1, log), None, "{log}");
        }
    }
}
