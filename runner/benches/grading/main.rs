//! What the runner adds to the submissions' own time, and how well its ranks repeat. Needs an NVIDIA GPU.
//! The arguments are any of `cold`, `edit` and `ranks`, and a course to use in place of one made from kernels/.

mod class;
mod overhead;
mod ranks;

use std::path::Path;

use class::Class;

type Part = (&'static str, fn(&Class));

const PARTS: [Part; 3] = [
    ("cold", overhead::cold),
    ("edit", overhead::edit),
    ("ranks", ranks::twice),
];

fn main() {
    let words = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'));
    let (chosen, course): (Vec<_>, Vec<_>) =
        words.partition(|word| PARTS.iter().any(|(name, _)| name == word));
    let class = course.first().map_or_else(Class::of_kernels, |course| {
        Class::copy_of(Path::new(course))
    });
    for (name, run) in PARTS
        .iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
    {
        println!("\n{name}");
        run(&class);
    }
    println!(
        "\nThe course and its ledger are in {}",
        class.root.display()
    );
}
