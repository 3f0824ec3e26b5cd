//! The courses whose results are published, and ways to read their pages.

use crate::support::{Course, RIGHT, SCALE, Text, UNCOMPILABLE, WRONG};

pub const WRITE_SITE: &str = "report --format site";
pub const WRITE_DISGUISED_SITE: &str = "report --format site --pseudonyms";
pub const WRITE_FEEDBACK: &str = "report --format feedback --output ../feedback";

/// What only the staff may know of the hidden case in [`graded`].
pub const SECRETS: [&str; 2] = ["secret_5b1e", "n=7717"];
const HIDDEN_CASE: &str = "
[[cases]]
name = 'secret_5b1e'
hidden = true
points = 3
sizes = { n = 7717 }
";

/// A change with which the source crashes, but only in the advisory case.
const CRASHES_WHEN_EMPTY: &str = "if (n == 0) abort();";

/// A course with imported results, in which names and the title hold markup.
pub fn imported() -> Course {
    let course = Course::new();
    course.configure(
        "title = 'A <i>course</i> @body@'
        [[overrides]]
        task = 'scale'
        student = 'example_lapsed'
        score = 5
        reason = 'Agreed with example_lapsed'",
    );
    course.write("student-submissions/one/scale/example_lapsed/scale.cpp", "");
    course.write("old.md", include_str!("../fixtures/site.md"));
    course.succeeds("import old.md");
    course
}

/// A course that gives 2 points for a case and 3 for a hidden one, and counts the best attempt.
///
/// `example_naive` passes with a warning, and then fails. `example_late` passes late.
/// `example_wrong` fails in two groups, and has an override in one.
pub fn graded() -> Course {
    let course = Course::new();
    let sizes = "sizes = { n = [10, 1000] }";
    course.set_spec(&(SCALE.edited(sizes, &format!("points = 2\n{sizes}")) + HIDDEN_CASE));
    course.configure(
        "[scoring]
        counts = 'best'
        late = 'max(0, 1 - 0.1 * ceil(days))'
        [deadlines]
        scale = 2020-01-10T00:00:00Z
        [roster]
        example_absent = { group = 'default' }
        [[overrides]]
        task = 'scale'
        student = 'example_wrong'
        group = 'evening'
        score = 1
        reason = 'A private matter'",
    );
    course.git("init");
    course.write(
        "student-submissions/evening/scale/example_wrong/scale.cpp",
        UNCOMPILABLE,
    );
    course.submit("example_wrong", WRONG);
    course.hand_in("example_naive", CRASHES_WHEN_EMPTY, 2);
    course.grade();
    course.hand_in("example_naive", WRONG, 3);
    course.hand_in("example_late", RIGHT, 11);
    course.grade();
    course
}

/// The path and the text of each file in a folder.
pub fn all_text(course: &Course, folder: &str) -> String {
    let pattern = format!("{}/**/*.*", course.path(folder).display());
    let mut text = String::new();
    for file in glob::glob(&pattern).unwrap().map(Result::unwrap) {
        text += &format!("{}\n{}", file.display(), course.read(&file));
    }
    text
}

/// What a reader sees in the main part of the page at `path`. Each block ends with a `|`.
pub fn shown(course: &Course, path: &str) -> String {
    let page = course.read(path);
    let (_, main) = page.split_once("<main>").unwrap();
    let mut text = String::new();
    for piece in main.split('<') {
        let (tag, content) = piece.split_once('>').unwrap_or(("", piece));
        if ["/p", "/td", "/th", "/dt", "/dd"].contains(&tag) {
            text.push('|');
        }
        text += content;
    }
    text
}
