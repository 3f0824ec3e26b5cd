//! What can be wrong with a submission's sources or its build.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::lines::Place;
use crate::machine::usage::ExceededLimit;
use crate::verdict::Kind;

/// What can be wrong with a submission's sources or its build.
///
/// In each variant, `wanted` holds the names that the task's entries give their sources.
#[derive(Clone, Debug, PartialEq)]
pub enum BuildFault {
    /// The file that the user named has the extension of none of the task's sources.
    NotASource { file: String, wanted: Vec<String> },
    /// What has the source's name is a folder, or a link that leads out of the submission.
    SourceIsNotARegularFile { wanted: Vec<String> },
    /// Nothing in the submission's folder has the name of a source.
    NoSource {
        /// The task's name.
        task: String,
        wanted: Vec<String>,
        /// The names of all that the folder holds.
        found: Vec<String>,
        /// A file whose name is nearly that of a source.
        misnamed: Option<MisnamedFile>,
    },
    /// The folder holds sources for two of the task's entries, and only one is used.
    OtherSourceIgnored { taken: String, ignored: String },
    /// A file was checked under a name that `grade` will not look for.
    SourceMisnamed(MisnamedFile),

    /// One of the submission's files is larger than a source may be.
    FileTooLarge { file: PathBuf, limit_bytes: u64 },
    /// The source leads to more of its folder's files than it may.
    TooManyFiles { limit: usize },
    /// The source and the files that it leads to are too large together.
    SourcesTooLarge { limit_bytes: u64 },
    /// The task's patterns match more of the folder's sources than a build takes.
    TooManySources { limit: usize },

    /// The compiler or the linker refused the source.
    CompileError(CompileError),
    /// The compiler was killed for going over a limit.
    CompilerOverLimit(CompilerLimit),
    /// Python refused the source's syntax.
    PythonSyntaxError {
        /// Python's own words.
        message: String,
        /// What makes the refused line other than it looks.
        flaw: Option<TextFlaw>,
    },
    /// The source does not define the function that the task calls.
    MissingEntry(MissingEntry),
    /// None of a program's sources defines `main`.
    NoMain,

    /// A header that an instructor's implementation says it needs is not installed.
    RequiredHeaderMissing { header: String },
    /// A package that an instructor's implementation says it needs fails with this error.
    RequiredPackageFails {
        message: String,
        help: Option<String>,
    },
    /// The machine stopped the compiler, which gave this error. Unlike the machine's other errors,
    /// it may not come back once the build has the machine to itself.
    CompilerInterrupted {
        message: String,
        help: Option<String>,
    },
}

impl BuildFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match self {
            Self::NotASource { .. }
            | Self::SourceIsNotARegularFile { .. }
            | Self::NoSource { .. }
            | Self::OtherSourceIgnored { .. }
            | Self::SourceMisnamed(_) => Kind::MissingSource,
            Self::FileTooLarge { .. }
            | Self::TooManyFiles { .. }
            | Self::SourcesTooLarge { .. }
            | Self::TooManySources { .. }
            | Self::CompileError(_)
            | Self::CompilerOverLimit(_)
            | Self::PythonSyntaxError { .. } => Kind::CompileError,
            Self::MissingEntry(_) | Self::NoMain => Kind::MissingEntry,
            Self::RequiredHeaderMissing { .. } | Self::RequiredPackageFails { .. } => {
                Kind::Unsupported
            }
            Self::CompilerInterrupted { .. } => Kind::Machine,
        }
    }

    /// Whether both are the same fault. A build's faults have no numbers that vary between cases.
    pub fn is_alike(&self, other: &Self) -> bool {
        self == other
    }
}

/// A file that seems to be the source, under another name than the task gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct MisnamedFile {
    /// The name that the file has.
    pub found: String,
    /// The name that it should have.
    pub wanted: String,
}

/// The first error of a failed compiler or linker, and what the runner can say of its cause.
#[derive(Clone, Debug, PartialEq)]
pub struct CompileError {
    /// The tool's own words, if its log holds an error that the runner can recognise.
    pub message: Option<String>,
    /// The cause, if it is one of the usual ones.
    pub cause: Option<CompileErrorCause>,
    /// Why a header that was not found would have been found on Windows.
    pub windows_spelling: Option<WindowsSpelling>,
    /// The student's changed copies of the staff's files, which were not used.
    pub edited_copies: Vec<PathBuf>,
}

/// A usual cause of a compile error.
#[derive(Clone, Debug, PartialEq)]
pub enum CompileErrorCause {
    /// The line is not what it looks like.
    Text(TextFlaw),
    /// The included name `link` is a link that leads out of the submission.
    LinkLeavesFolder { link: String },
    /// An included file is absent, or lies where the sandbox denies it.
    HeaderOutOfReach {
        /// The name of the task's own header, if the `#include` may have meant that.
        task_header: Option<String>,
    },
    /// The source uses a function or a variable that it does not define.
    UndefinedReference {
        /// The patterns of the further sources that the task compiles.
        also: Vec<String>,
    },
    /// A program includes a file that is in none of the folders that are searched.
    HeaderFolderNotNamed,
    /// A program uses a function or a variable that none of the named sources defines.
    SourceNotNamed,
    /// Two of the files that were linked define the same function or variable.
    DefinedTwice,
    /// The error is in a file of the staff's, at a line with this `text`, and the student's code
    /// led to it.
    InStaffFile { place: Place, text: String },
    /// The source uses `name` without including the `header` that declares it.
    MissingInclude { name: String, header: &'static str },
}

/// What makes a line of source other than it looks in an editor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextFlaw {
    /// The line holds NUL bytes, so the file is in an encoding that no compiler reads.
    NulBytes,
    /// The character in this `column`, counted from 1, only looks like one of a program.
    Lookalike { column: usize, kind: LookalikeKind },
}

/// A kind of character that comes with code that is pasted from a web page or a PDF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookalikeKind {
    /// A space at which no line may break.
    NoBreakSpace,
    /// A space of another width.
    TypographicSpace,
    /// A character of no width.
    Invisible,
    /// A quotation mark that opens or closes.
    CurlyQuote,
    /// A dash, a minus sign or a typographic hyphen.
    TypographicDash,
    /// A byte that is not valid UTF-8.
    InvalidByte,
}

/// What is peculiar to Windows in an `#include`. At least one of the two holds.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowsSpelling {
    /// Whether backslashes separate its folders.
    pub has_backslashes: bool,
    /// The file that it would name, but for the case of its letters.
    pub file_in_other_case: Option<PathBuf>,
}

/// A limit for which a compiler was killed.
///
/// It is displayed as the end of a sentence about the compiler. An error of the machine's needs
/// those words too, for a compiler that goes over its limit on the runner's own code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompilerLimit {
    /// The compiler went over its quota of memory, processes or files.
    Quota(ExceededLimit),
    /// The compiler used up this much processor time.
    ProcessorTime(Duration),
}

impl fmt::Display for CompilerLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Quota(limit) => limit.fmt(f),
            Self::ProcessorTime(limit) => {
                let seconds = limit.as_secs_f64();
                write!(f, "was still running after {seconds} s of processor time")
            }
        }
    }
}

/// An entry point that a source does not define.
#[derive(Clone, Debug, PartialEq)]
pub struct MissingEntry {
    /// The name of the function that the task calls.
    pub function: String,
    /// That function's declaration, as the spec or the staff's code has it.
    pub declaration: String,
    /// What the source has instead.
    pub mismatch: EntryMismatch,
}

/// What a source has in place of its entry point. `found` is a function's demangled symbol.
#[derive(Clone, Debug, PartialEq)]
pub enum EntryMismatch {
    /// The entry point is a template, and the source has none that fits.
    NoTemplate,
    /// None of the functions that the source has `defined` is named like the entry point.
    NoSimilarFunction { defined: Vec<String> },
    /// The function has C++ linkage, and needs that of C.
    LacksExternC { found: String },
    /// The function has C linkage, and needs that of C++.
    UnwantedExternC { found: String },
    /// The function takes other parameters.
    OtherParameters { found: String },
    /// The function has a similar `name`, or lies in a namespace.
    OtherName { name: String, found: String },
    /// A script has `defined` only other functions, of which one may have a `similar` name.
    NoPythonFunction {
        defined: Vec<String>,
        similar: Option<String>,
    },
}
