//! Names for the files of students and tasks. Each is safe on any file system, and differs for
//! different names, even where a file system ignores letter case or the composition of accents.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::hash;

const LONGEST_PLAIN_SLUG: usize = 100;
/// At four bytes each, so many characters still leave room in a file name of 255 bytes.
const LONGEST_READABLE_PART: usize = 55;
const LONGEST_READABLE_PART_IN_URL: usize = 60;
const HASH_DIGITS: usize = 12;

/// A file name, with no extension, that needs no escaping in a URL.
pub fn for_url(names: &[&str]) -> String {
    slug(names, |joined| {
        let lower_case = joined.to_lowercase();
        let kept = lower_case
            .chars()
            .filter(|&each| is_plain(each) || each == '.');
        kept.take(LONGEST_READABLE_PART_IN_URL).collect()
    })
}

/// A file name, with no extension, in which a person can read the names in any script.
pub fn for_people(names: &[&str]) -> String {
    slug(names, |joined| {
        let is_kept = |each: char| {
            each.is_alphanumeric() || is_combining_mark(each) || matches!(each, '-' | '.')
        };
        let safe = joined
            .nfc()
            .map(|each| if is_kept(each) { each } else { '_' });
        safe.take(LONGEST_READABLE_PART).collect()
    })
}

/// Plain names serve as they are. Others keep what `readable_part` leaves, and gain a hash.
fn slug(names: &[&str], readable_part: impl Fn(&str) -> String) -> String {
    let joined = names.join(".");
    let are_plain = names.iter().all(|name| name.chars().all(is_plain));
    if are_plain && joined.len() <= LONGEST_PLAIN_SLUG {
        return joined;
    }
    let readable = readable_part(&joined);
    let parts: Vec<&[u8]> = names.iter().map(|name| name.as_bytes()).collect();
    let hash = hash::of(&parts);
    format!(
        "{}~{}",
        readable.trim_start_matches('.'),
        &hash[..HASH_DIGITS]
    )
}

fn is_plain(character: char) -> bool {
    matches!(character, 'a'..='z' | '0'..='9' | '_' | '-')
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_name_stays_readable_in_any_script_and_holds_nothing_unsafe() {
        for (name, start) in [
            ("example_naive", "one.example_naive"),
            ("Пример Иван", "one.Пример_Иван~"),
            ("例子", "one.例子~"),
            ("../a:b\\c\n", "one..._a_b_c_~"),
        ] {
            let file = for_people(&["one", name]);
            assert!(file.starts_with(start), "{file}");
        }
        assert!(for_people(&["one", &"𠮷".repeat(200)]).len() < 250);
    }

    #[test]
    fn names_that_a_file_system_could_take_for_one_get_files_of_their_own() {
        let students = [
            ["one", "amy"],
            ["two", "amy"],
            ["one", "Amy"],
            ["one", "ren\u{e9}"],
            ["one", "rene\u{301}"],
            ["a.b", "c"],
            ["a", "b.c"],
        ];
        for file_name in [for_people, for_url] {
            let as_compared = |names: &[&str; 2]| file_name(names).to_lowercase().nfd().collect();
            let files: HashSet<String> = students.iter().map(as_compared).collect();
            assert_eq!(files.len(), students.len());
        }
    }
}
