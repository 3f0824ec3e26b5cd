//! Undoes the numbers that platforms and browsers add to the name of a second copy of a file.

use std::path::Path;

/// A name without the number of its copy, and that number: `a.cu` and 2 for `a-2.cu` or `a (2).cu`.
pub fn without_number(name: &str) -> Option<(String, u32)> {
    let (stem, extension) = name.rsplit_once('.')?;
    let (start, number) = match stem.strip_suffix(')') {
        Some(open) => open.rsplit_once('(')?,
        None => stem.rsplit_once('-')?,
    };
    let start = start.trim_end();
    if start.is_empty() {
        return None;
    }
    Some((format!("{start}.{extension}"), number.parse().ok()?))
}

/// Which copy of `wanted` the file called `name` is, in any letter case. The original is copy 0.
pub fn copy_number(name: &str, wanted: &str) -> Option<u32> {
    if name.eq_ignore_ascii_case(wanted) {
        return Some(0);
    }
    // Notepad adds this, and so do students whose platform takes only text.
    if let Some(shorter) = name.strip_suffix(".txt") {
        return copy_number(shorter, wanted);
    }
    let (shorter, number) = without_number(name)?;
    Some(copy_number(&shorter, wanted)?.saturating_add(number))
}

/// Whether the file at `path` has the extension of `wanted`, in any letter case.
pub fn is_of_same_kind(path: &Path, wanted: &str) -> bool {
    let extensions = path.extension().zip(Path::new(wanted).extension());
    extensions.is_some_and(|(own, wanted)| own.eq_ignore_ascii_case(wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_known_by_its_number() {
        for (name, wanted, number) in [
            ("sum.cu", "sum.cu", Some(0)),
            ("Sum.CU", "sum.cu", Some(0)),
            ("sum-1.cu", "sum.cu", Some(1)),
            ("sum.cu.txt", "sum.cu", Some(0)),
            ("sum (2).cu", "sum.cu", Some(2)),
            ("sum(2)-1.cu", "sum.cu", Some(3)),
            ("lab-1-2.cu", "lab-1.cu", Some(2)),
            ("lab-2.cu", "lab-1.cu", None),
            ("sum-old.cu", "sum.cu", None),
            ("sum-1.h", "sum.cu", None),
        ] {
            assert_eq!(copy_number(name, wanted), number, "{name}");
        }
    }
}
