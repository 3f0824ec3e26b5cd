//! Measures what the runner adds to the submissions' own time, and how well its ranks repeat. It
//! needs an NVIDIA GPU.
//!
//! The arguments are any of `cold`, `edit` and `ranks`, and a course to use in place of one that is
//! made from `kernels/`.

mod class;
mod cold;
mod edit;
mod ranks;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use class::Class;

/// A measurement that can be asked for by its name.
struct Part {
    name: &'static str,
    run: fn(&Class),
}

const PARTS: [Part; 3] = [
    Part {
        name: "cold",
        run: cold::run,
    },
    Part {
        name: "edit",
        run: edit::run,
    },
    Part {
        name: "ranks",
        run: ranks::run,
    },
];

fn main() {
    let is_part = |word: &String| PARTS.iter().any(|part| part.name == word);
    let (chosen, courses): (Vec<_>, Vec<_>) = support::arguments().into_iter().partition(is_part);
    let class = match courses.first() {
        Some(course) => Class::copy_of(Path::new(course)),
        None => Class::of_kernels(),
    };

    for part in PARTS {
        if chosen.is_empty() || chosen.iter().any(|name| name == part.name) {
            println!("\n{}", part.name);
            (part.run)(&class);
        }
    }
    let root = class.root.display();
    println!("\nThe course and its ledger are in {root}");
}
