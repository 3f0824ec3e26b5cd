//! The cache serves a build again only if it is whole, and nothing that it was made from changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::setup::{quick_check, quick_checker, with_factor};
use crate::support::{
    Course, EMULATED, Json, OFF_BY_ONE, RIGHT, Run, gxx_that, scale_cpp, scale_cu,
};

/// The files in the cache's folder of builds. Entries end in `.json`, and built files in nothing.
fn cached_files(cache: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(cache.join("builds")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).collect()
}

fn is_shared_library(file: &Path) -> bool {
    const OFFSET_OF_ELF_TYPE: usize = 16;
    u16::from(fs::read(file).unwrap()[OFFSET_OF_ELF_TYPE]) == libc::ET_DYN
}

#[test]
fn a_damaged_cache_is_built_again() {
    let course = Course::new();
    let cache = course.outside("cache");
    let check = |change: &str| {
        quick_checker(&course, scale_cpp(change))
            .env("RUNNER_CACHE", &cache)
            .outcome()
    };
    check(RIGHT).assert_passed();

    let truncate: fn(&mut Vec<u8>) = |bytes| bytes.truncate(bytes.len() / 8);
    let garble: fn(&mut Vec<u8>) = |bytes| bytes.iter_mut().skip(200).for_each(|byte| *byte ^= 1);
    for damage in [truncate, garble] {
        for file in cached_files(&cache) {
            if file.extension().is_none() {
                let mut bytes = fs::read(&file).unwrap();
                damage(&mut bytes);
                course.write(file, bytes);
            }
        }
        check(RIGHT).assert_passed();
    }

    for file in cached_files(&cache) {
        course.write(file, "");
    }
    check(RIGHT).assert_passed();
}

#[test]
fn a_right_library_in_the_place_of_a_wrong_one_is_no_pass() {
    let course = Course::new();
    let cache = course.outside("cache");
    let check = |change: &str| {
        quick_checker(&course, scale_cpp(change))
            .env("RUNNER_CACHE", &cache)
            .outcome()
    };
    let libraries = || {
        let mut files = cached_files(&cache);
        files.retain(|file| is_shared_library(file));
        files
    };
    check(RIGHT).assert_passed();
    let right_library = fs::read(&libraries()[0]).unwrap();

    check(OFF_BY_ONE).assert_wrong_values();
    for library in libraries() {
        course.write(library, &right_library);
    }
    check(OFF_BY_ONE).assert_wrong_values();
}

#[test]
fn only_a_change_to_what_is_compiled_builds_again() {
    let course = Course::new();
    course.configure("flags.cpp = ['-Iheaders']");
    course.write("headers/shared.h", "");
    course.write("work/own.h", "");
    let source = format!(
        "#include \"own.h\"\n#include <shared.h>\n{}",
        scale_cpp(RIGHT)
    );
    let log = course.outside("compiled");
    let compilations_so_far = || {
        let mut checker = quick_checker(&course, &source);
        checker.envs(gxx_that("*'-c scale.cpp'*", &format!("echo >> {log:?}")));
        checker.arg("--no-sandbox").outcome().assert_passed();
        course.read(&log).lines().count()
    };

    assert_eq!(compilations_so_far(), 1);
    course.write("work/notes.txt", "unrelated");
    assert_eq!(compilations_so_far(), 1);
    course.write("work/own.h", "// edited");
    assert_eq!(compilations_so_far(), 2);
    course.write("headers/shared.h", "// edited");
    assert_eq!(compilations_so_far(), 3);
    course.configure("flags.cpp = ['-O1', '-Iheaders']");
    assert_eq!(compilations_so_far(), 4);
}

#[test]
fn a_changed_header_on_any_search_path_is_compiled_again() {
    for option in [Some("-I"), Some("-isystem"), None] {
        println!("option: {option:?}");
        let course = Course::new();
        let folder = course.outside("staff's $headers #1");
        let mut checker = quick_checker(&course, with_factor("#include <factor.h>"));
        if let Some(option) = option {
            course.configure(&format!("flags.cpp = [\"{option}{}\"]", folder.display()));
        } else {
            checker.env("CPLUS_INCLUDE_PATH", &folder);
        }

        course.write(folder.join("factor.h"), "#define FACTOR 1\n");
        checker.outcome().assert_passed();
        course.write(folder.join("factor.h"), "#define FACTOR 2\n");
        checker.outcome().assert_wrong_values();
    }
}

#[test]
fn a_header_that_appears_is_compiled_in() {
    let course = Course::new();
    course.configure("flags.cpp = ['-Ifirst', '-Isecond']");
    let source = with_factor(
        "#if __has_include(<extra/factor.h>)
        #define FACTOR 3
        #else
        #include <staff/factor.h>
        #endif",
    );
    let check_with = |header: &str, text: &str| {
        course.write(header, text);
        quick_check(&course, &source)
    };
    check_with("second/extra/other.h", "").assert_compile_error();
    check_with("second/staff/factor.h", "#define FACTOR 2").assert_wrong_values();
    check_with("first/staff/other.h", "").assert_wrong_values();
    check_with("first/staff/factor.h", "#define FACTOR 1").assert_passed();
    check_with("second/extra/factor.h", "").assert_wrong_values();
}

#[test]
fn a_header_that_only_device_code_sees_is_compiled_again() {
    let course = Course::for_cuda();
    // A folder of headers would be a new flag, and the glue would be compiled again for it.
    let header = course.write("headers/device.h", "");
    course.configure("sandbox.read = ['headers']");
    let source = format!(
        "#ifdef __CUDA_ARCH__\n#include {header:?}\n#endif\n{}",
        scale_cu(RIGHT)
    );
    let mut checker = course.checker("scale.cu", source);
    checker.arg("--quick").args(EMULATED);

    checker.outcome().assert_passed();
    course.write(header, "#error edited");
    checker.outcome().assert_compile_error().saying("edited");
}

#[test]
fn a_changed_archive_or_file_of_options_is_built_in() {
    // The archive is overwritten in place, so that its folder does not change.
    const MAKE_ARCHIVE: &str = "
        gcc -fPIC -c staff.c -o ../staff.o &&
        ar rc ../staff.a ../staff.o &&
        cat ../staff.a > libstaff.a";
    let course = Course::new();
    let folder = course.outside("staff");
    let options = course.write(course.outside("options"), "-DPART=1");
    course.configure(&format!(
        "flags.cpp = ['-L{}', '-lstaff', '@{}']",
        folder.display(),
        options.display()
    ));
    let make_archive = |factor: u8| {
        course.write(folder.join("staff.c"), format!("int factor = {factor};"));
        Command::new("sh")
            .args(["-c", MAKE_ARCHIVE])
            .current_dir(&folder)
            .succeeds();
    };
    let source = with_factor("extern int factor;\n#define FACTOR factor / PART");

    make_archive(1);
    quick_check(&course, &source).assert_passed();
    make_archive(2);
    quick_check(&course, &source).assert_wrong_values();
    course.write(&options, "-DPART=2");
    quick_check(&course, &source).assert_passed();
}

#[test]
fn a_header_that_changes_during_a_build_is_compiled_again() {
    let course = Course::new();
    course.configure("flags.cpp = ['-Iheaders']");
    let header = course.write("headers/factor.h", "#define FACTOR 1\n");
    let edit = format!("echo '#define FACTOR 2' > {header:?}");
    let mut checker = quick_checker(&course, with_factor("#include <factor.h>"));
    checker
        .arg("--no-sandbox")
        .envs(gxx_that("*-shared*", &edit));

    checker.outcome().assert_passed();
    checker.outcome().assert_wrong_values();
}
