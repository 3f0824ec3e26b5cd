//! The words for a [`BuildFault`].

use super::words::Words;
use crate::outcome::faults::build::{
    BuildFault, CompileError, CompileErrorCause, EntryMismatch, LookalikeKind, MisnamedFile,
    MissingEntry, TextFlaw, WindowsSpelling,
};

/// How many names are shown of the files in a folder that has no source.
const MAX_LISTED_FILES: usize = 12;

/// How many names are shown of the functions in a C++ source that has no entry point.
const MAX_LISTED_FUNCTIONS: usize = 8;

pub(super) fn words(fault: &BuildFault) -> Words {
    match fault {
        // A ledger holds the hash of these messages, down to `TooManySources`, for a submission
        // whose sources could not be collected. Rewording one regrades such submissions.
        BuildFault::NotASource { file, wanted } => {
            Words::new(format!("`{file}` is not a source for this task"))
                .help(format!("write the solution in {}", one_of(wanted)))
        }
        BuildFault::SourceIsNotARegularFile { wanted } => folder_lacks(wanted)
            .help("it must be a regular file, not a folder or a link to somewhere else"),
        BuildFault::NoSource {
            task,
            wanted,
            found,
            misnamed,
        } => no_source(task, wanted, found, misnamed.as_ref()),
        BuildFault::FileTooLarge { file, limit_bytes } => too_much_source(format!(
            "`{}` is over the limit of {} MiB",
            file.display(),
            limit_bytes >> 20
        )),
        BuildFault::TooManyFiles { limit } => too_much_source(format!(
            "the source includes over {limit} of the folder's files"
        )),
        BuildFault::SourcesTooLarge { limit_bytes } => too_much_source(format!(
            "the source and the files that it includes are over the limit of {} MiB",
            limit_bytes >> 20
        )),
        BuildFault::TooManySources { limit } => Words::new(format!(
            "the folder has over {limit} further sources to compile"
        ))
        .help("hand in only the sources that the solution needs"),

        BuildFault::OtherSourceIgnored { taken, ignored } => {
            Words::new(format!("`{taken}` was taken, and `{ignored}` was not"))
                .help(format!("to hand in `{ignored}`, delete `{taken}`"))
        }
        BuildFault::SourceMisnamed(MisnamedFile { found, wanted }) => Words::new(format!(
            "grading looks for `{wanted}`, and this file is `{found}`"
        ))
        .help("rename it before you hand it in"),

        BuildFault::CompileError(error) => compile_error(error),
        BuildFault::CompilerOverLimit(limit) => Words::new(format!("the compiler {limit}")).help(
            "look for a huge array with initial values, a huge unrolled loop or an endless \
             template",
        ),
        BuildFault::PythonSyntaxError { message, flaw } => match flaw {
            Some(flaw) => text_flaw(message, *flaw),
            None => {
                Words::new(message).help("fix that line, and see that the file is saved as UTF-8")
            }
        },
        BuildFault::MissingEntry(missing) => missing_entry(missing),

        BuildFault::NoMain => Words::new("the program has no `main`").help(
            "name the source that has it too; a task's solution needs none, and is run by \
             `runner check`",
        ),
        BuildFault::RequiredHeaderMissing { header } => {
            Words::new(format!("it needs <{header}>, which is not installed"))
                .help("install it, and add its folder to CPATH or to the course's flags")
        }
        BuildFault::RequiredPackageFails { message, help }
        | BuildFault::CompilerInterrupted { message, help } => Words {
            help: help.clone(),
            ..Words::new(message)
        },
    }
}

/// As in "`a.cu` or `a.py`".
fn one_of(names: &[String]) -> String {
    format!("`{}`", names.join("` or `"))
}

/// Joins the first `most` of `names` with commas.
fn first_few(names: &[String], most: usize) -> String {
    names[..names.len().min(most)].join(", ")
}

fn folder_lacks(wanted: &[String]) -> Words {
    Words::new(format!("the folder has no {}", one_of(wanted)))
}

fn no_source(
    task: &str,
    wanted: &[String],
    found: &[String],
    misnamed: Option<&MisnamedFile>,
) -> Words {
    let contents = if found.is_empty() {
        "it is empty".into()
    } else {
        format!("it holds: {}", first_few(found, MAX_LISTED_FILES))
    };
    let help = match misnamed {
        Some(MisnamedFile { found, wanted }) => format!("rename `{found}` to `{wanted}`"),
        None => format!(
            "put the solution in {}; `runner show {task}` gives its signature",
            one_of(wanted)
        ),
    };
    folder_lacks(wanted).note(contents).help(help)
}

fn too_much_source(message: String) -> Words {
    Words::new(message).help("submit only source code")
}

fn compile_error(error: &CompileError) -> Words {
    let message = error.message.as_deref().unwrap_or("the compiler failed");
    let mut words = match &error.cause {
        Some(cause) => compile_error_cause(message, cause),
        None => Words::new(message).help("fix the first error; the others often follow from it"),
    };
    for file in &error.edited_copies {
        let file = file.display();
        words = words.note(format!(
            "the task's own `{file}` was used, so changes to it do not count"
        ));
    }
    match &error.windows_spelling {
        Some(spelling) => windows_spelling(&words.message, spelling),
        None => words,
    }
}

fn compile_error_cause(message: &str, cause: &CompileErrorCause) -> Words {
    const WITHIN_REACH: &str = "only the standard library, the CUDA toolkit and files in the \
                                submission's own folder can be included";
    match cause {
        CompileErrorCause::Text(flaw) => text_flaw(message, *flaw),
        CompileErrorCause::LinkLeavesFolder { link } => Words::new(message).help(format!(
            "`{link}` is a link that leads out of the folder: put the file itself there, as \
             `cp -L` does"
        )),
        CompileErrorCause::HeaderOutOfReach { task_header } => {
            let help = match task_header {
                Some(header) => format!("the task's header is `{header}`; {WITHIN_REACH}"),
                None => WITHIN_REACH.into(),
            };
            Words::new(message).help(help)
        }
        CompileErrorCause::UndefinedReference { also } if also.is_empty() => Words::new(message)
            .help(
                "only the task's source file is compiled: define it there, or in a header that it \
             includes",
            ),
        CompileErrorCause::UndefinedReference { also } => Words::new(message).help(format!(
            "define it in the task's source file, or in one that matches {} and has no `main`",
            one_of(also)
        )),
        CompileErrorCause::HeaderFolderNotNamed => {
            Words::new(message).help("name the header's folder with `-I FOLDER`")
        }
        CompileErrorCause::SourceNotNamed => Words::new(message).help(
            "name all of the program's sources, as in `runner run main.cu other.cpp`; a library \
             that is not CUDA's needs `-l NAME`",
        ),
        CompileErrorCause::DefinedTwice => Words::new(message).help(
            "delete any older copy of a source; mark a function in a header as `inline`, and \
             one that only its own file uses as `static`",
        ),
        CompileErrorCause::InStaffFile { place, text } => Words::new(message)
            .note(format!("the task's own code has, at {place}: {text}"))
            .help("declare what that line uses, with the names and the types of the handout"),
        CompileErrorCause::MissingInclude { name, header } => {
            Words::new(format!("{message}: `{name}` needs <{header}>"))
                .help(format!("add `#include <{header}>` at the top of the file"))
        }
    }
}

fn text_flaw(message: &str, flaw: TextFlaw) -> Words {
    match flaw {
        TextFlaw::NulBytes => Words::new(format!(
            "{message}: the file holds NUL bytes, as UTF-32 does, and UTF-16 with no byte order \
             mark"
        ))
        .help("save it as UTF-8"),
        TextFlaw::Lookalike { column, kind } => {
            let character = lookalike_name(kind);
            Words::new(format!("{message}: column {column} holds {character}")).help(format!(
                "{}. Such characters come with pasted code, so look at the lines around it too",
                lookalike_fix(kind)
            ))
        }
    }
}

fn lookalike_name(kind: LookalikeKind) -> &'static str {
    match kind {
        LookalikeKind::NoBreakSpace => "a no-break space",
        LookalikeKind::TypographicSpace => "a typographic space",
        LookalikeKind::Invisible => "an invisible character",
        LookalikeKind::CurlyQuote => "a curly quotation mark",
        LookalikeKind::TypographicDash => "a typographic dash",
        LookalikeKind::InvalidByte => {
            "a byte that is not UTF-8, such as a code page's no-break space"
        }
    }
}

fn lookalike_fix(kind: LookalikeKind) -> &'static str {
    match kind {
        LookalikeKind::NoBreakSpace | LookalikeKind::TypographicSpace => {
            "type a plain space in its place"
        }
        LookalikeKind::Invisible | LookalikeKind::InvalidByte => "type the line again",
        LookalikeKind::CurlyQuote => "type a straight one in its place",
        LookalikeKind::TypographicDash => "type `-` in its place",
    }
}

fn windows_spelling(message: &str, spelling: &WindowsSpelling) -> Words {
    let mut causes = Vec::new();
    let mut fixes = Vec::new();
    if spelling.has_backslashes {
        causes.push("a backslash does not separate folders on Linux".to_owned());
        fixes.push("write `/` between folders");
    }
    if let Some(file) = &spelling.file_in_other_case {
        let file = file.display();
        causes.push(format!(
            "the file is `{file}`, and letter case counts on Linux"
        ));
        fixes.push("spell the `#include` exactly as the file is named");
    }
    Words::new(format!("{message}: {}", causes.join("; "))).help(fixes.join(", and "))
}

fn missing_entry(missing: &MissingEntry) -> Words {
    let function = &missing.function;
    let undefined = format!("the source does not define `{function}`");
    let other_linkage = format!("`{function}` has another linkage");

    let scope = match function.rsplit_once("::") {
        Some((scope, _)) => format!("inside `{scope}`"),
        None => "outside any namespace".into(),
    };

    // Each message is followed by what was wanted, and by what was found if anything was.
    let comparing = |message: String, found: &str| {
        let words = Words::new(message).note(format!("wanted: {}", missing.declaration));
        if found.is_empty() {
            words
        } else {
            words.note(format!("found:  {found}"))
        }
    };

    match &missing.mismatch {
        EntryMismatch::NoTemplate => {
            let message = format!("the source does not define the template `{function}`");
            comparing(message, "").help(format!(
                "define it with exactly these parameter types, {scope}"
            ))
        }
        EntryMismatch::NoSimilarFunction { defined } => {
            comparing(undefined, &first_few(defined, MAX_LISTED_FUNCTIONS))
                .help("define it as shown, not as `static`, `inline` or a template")
        }
        EntryMismatch::LacksExternC { found } => {
            comparing(other_linkage, found).help("put `extern \"C\"` before it")
        }
        EntryMismatch::UnwantedExternC { found } => {
            comparing(other_linkage, found).help("remove `extern \"C\"`")
        }
        EntryMismatch::OtherParameters { found } => {
            comparing(format!("`{function}` has other parameters"), found)
                .help("give it exactly the wanted parameter types")
        }
        EntryMismatch::OtherName { name, found } => {
            let message = format!("the source defines `{name}`, not `{function}`");
            let wanted = function.rsplit("::").next().unwrap_or(function);
            comparing(message, found).help(format!("name it `{wanted}`, {scope}"))
        }
        EntryMismatch::NoPythonFunction { defined, similar } => {
            let help = match similar {
                Some(similar) => format!("rename `{similar}` to `{function}`"),
                None => "define it as shown".into(),
            };
            comparing(undefined, &defined.join(", ")).help(help)
        }
    }
}
