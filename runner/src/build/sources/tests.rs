//! Tests of which files a snapshot holds, and of what is said when there can be none.

use std::fs;
use std::os::unix::fs::symlink;

use tempfile::TempDir;

use super::{Origin, Sources};
use crate::build::diagnosis::tests::show;
use crate::build::text_file::write_file;
use crate::build::toolchain::trial_task;

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, contents) in files {
        write_file(&folder.path().join(name), contents).unwrap();
    }
    folder
}

fn whole(folder: &TempDir) -> Origin {
    Origin::Folder(folder.path().to_owned())
}

fn file_names(sources: &Sources) -> String {
    let names: Vec<_> = sources
        .files
        .keys()
        .map(|path| path.to_str().unwrap())
        .collect();
    names.join(" ")
}

/// The hashes in these two tests are in ledgers. A change to them would regrade every course.
#[test]
fn the_hash_of_a_cpp_submission_never_changes() {
    let source = b"#include <vector>\r\n#include \"parts/outer.h\"\r\n#include \"Misspelt.h\"\r\n\
                   // \xe4\r\n";
    let folder = folder_with(&[
        ("trial.cpp", source),
        (
            "parts/outer.h",
            b"#include \"inner.h\"\n#include \"../top.h\"\n",
        ),
        ("parts/inner.h", b"\xff\xfe/\0/\0"),
        ("top.h", b""),
        ("misspelt.h", b""),
        ("main.cpp", b"int main() {}\n"),
    ]);
    let task = trial_task().unwrap();
    let sources = Sources::collect(&whole(&folder), &task, None).unwrap();

    assert_eq!(
        file_names(&sources),
        "parts/inner.h parts/outer.h top.h trial.cpp"
    );
    assert_eq!(sources.hash(), "96eee652f39fb3b7505954222bedeebd");
    assert_eq!(
        sources.file_on_windows("Misspelt.h"),
        Some("misspelt.h".into())
    );
}

#[test]
fn the_hash_of_a_python_submission_never_changes() {
    let folder = folder_with(&[
        (
            "trial.py",
            b"import helpers.maths\nKERNEL = \"kernel.cu\"\n",
        ),
        ("trial.cpp", b"#include \"trial.py\"\n"),
        ("trial.cu", b"// named like the script\n"),
        ("kernel.cu", b"#include \"kernel_parts.cuh\"\n"),
        ("kernel_parts.cuh", b""),
        ("helpers/__init__.py", b""),
        ("helpers/maths.py", b"ONE = 1\n"),
        ("helpers/unused.py", b""),
        ("maths.txt", b""),
        ("venv/pyvenv.cfg", b""),
        ("venv/maths.py", b""),
    ]);
    let task = trial_task().unwrap();
    let script = Origin::File(folder.path().join("trial.py"));
    let sources = Sources::collect(&script, &task, None).unwrap();

    assert_eq!(
        file_names(&sources),
        "helpers/__init__.py helpers/maths.py kernel.cu kernel_parts.cuh trial.cpp trial.cu \
         trial.py"
    );
    assert_eq!(sources.hash(), "2ff5aad4b36aa359e2b2d407ed2f0b91");
}

#[test]
fn a_link_out_of_the_folder_is_followed_only_into_the_shared_one() {
    let shared = folder_with(&[("common.h", b"")]);
    let folder = folder_with(&[("trial.cpp", b"#include \"common.h\"\n")]);
    symlink(
        shared.path().join("common.h"),
        folder.path().join("common.h"),
    )
    .unwrap();
    let task = trial_task().unwrap();

    let alone = Sources::collect(&whole(&folder), &task, None).unwrap();
    assert_eq!(file_names(&alone), "trial.cpp");
    assert!(alone.is_unusable_link("common.h"));

    let sharing = Sources::collect(&whole(&folder), &task, Some(shared.path())).unwrap();
    assert_eq!(file_names(&sharing), "common.h trial.cpp");
}

/// Ledgers hold the hash of each error's message here, in place of that of the sources.
#[test]
fn a_folder_without_a_usable_source_is_explained() {
    let task = trial_task().unwrap();
    let mut report = String::new();
    let mut collect = |title: &str, origin: Origin| {
        let finding = match Sources::collect(&origin, &task, None) {
            Ok(sources) => sources.warning().unwrap(),
            Err(halt) => halt.into_finding().unwrap(),
        };
        report += &show(title, &finding);
    };

    collect("an empty folder", whole(&folder_with(&[])));
    collect(
        "other files",
        whole(&folder_with(&[("main.c", b""), ("trial.h", b"")])),
    );
    collect("a near name", whole(&folder_with(&[("Trial.cpp", b"")])));
    collect(
        "a folder in its place",
        whole(&folder_with(&[("trial.cu/a", b"")])),
    );
    collect(
        "two sources",
        whole(&folder_with(&[("trial.cu", b""), ("trial.py", b"")])),
    );

    let folder = folder_with(&[("mine.cu", b""), ("notes.txt", b"")]);
    collect(
        "a source under another name",
        Origin::File(folder.path().join("mine.cu")),
    );
    collect(
        "a file that is no source",
        Origin::File(folder.path().join("notes.txt")),
    );

    let includes: String = (0..256)
        .map(|number| format!("#include \"{number}.h\"\n"))
        .collect();
    let folder = folder_with(&[("trial.cpp", includes.as_bytes())]);
    for number in 0..256 {
        fs::write(folder.path().join(format!("{number}.h")), "").unwrap();
    }
    collect("too many files", whole(&folder));

    let first_header = fs::File::create(folder.path().join("0.h")).unwrap();
    first_header.set_len(9 << 20).unwrap();
    collect("a file that is too large", whole(&folder));

    insta::assert_snapshot!("unusable_sources", report);
}
