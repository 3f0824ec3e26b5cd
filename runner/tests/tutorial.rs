//! Follows the task authors' tutorial, with the files and the commands on its page.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::{Course, EMULATED, Run, Text, read_in_package};

/// One of the page's code blocks.
struct Listing {
    language: String,
    text: String,
}

/// The page's code blocks, in order.
fn listings() -> Vec<Listing> {
    let page = read_in_package("docs/task-authors/tutorial.md");
    let mut listings = Vec::new();
    let mut events = Parser::new(&page);
    while let Some(event) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event else {
            continue;
        };
        let mut text = String::new();
        while let Some(Event::Text(part)) = events.next() {
            text.push_str(&part);
        }
        let language = language.into_string();
        listings.push(Listing { language, text });
    }
    listings
}

/// Saves a file at the path that the comment on its first line gives.
fn save(course: &Course, text: &str) {
    let comment = text.lines().next().unwrap();
    let (_, path) = comment.split_once(' ').unwrap();
    course.write(path, text);
}

/// Runs a listing's command, and compares what it prints. A last line of `...` stands for more.
#[track_caller]
fn replay(course: &Course, session: &str, status: i32) {
    let (prompt, shown) = session.split_once('\n').unwrap();
    let line = prompt.strip_prefix("$ runner ").unwrap();
    let mut command = course.runner(line);
    // `new` runs no kernel, and would repeat the option in its advice.
    if !line.starts_with("new ") {
        command.args(EMULATED);
    }
    let printed = command.run().exited(status);
    if let Some(start) = shown.strip_suffix("...\n") {
        printed.out.assert_starts_with(start);
    } else {
        assert_eq!(printed.out, shown);
    }
}

#[test]
fn the_tutorial_works_as_printed() {
    let course = Course::none();
    course.write("course.toml", "");

    // Saves the files up to the page's next command, and runs that.
    let mut listings = listings().into_iter();
    let mut read_on = |status: i32| {
        for listing in listings.by_ref() {
            if listing.language == "console" {
                return replay(&course, &listing.text, status);
            }
            save(&course, &listing.text);
        }
        panic!("the page has no further command");
    };

    // `lint` misses the solution and then passes, and `new` hands out the files.
    read_on(1);
    read_on(0);
    read_on(0);

    let solution = course.read("kernels/traffic/ref/traffic.cu");
    course.write(
        "student-submissions/default/traffic/example_naive/traffic.cu",
        solution.edited("old[(i + 1) % length]", "old[i + 1]"),
    );
    read_on(1);

    assert!(listings.next().is_none(), "the page goes on");
}
