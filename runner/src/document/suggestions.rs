//! Finds the name that a misspelt one was meant to be.

/// A name is suggested only if it is at least this similar, on a scale from 0 to 1.
const MIN_SIMILARITY: f64 = 0.55;
/// A name and its abbreviation are at least this similar, however much was left out.
const ABBREVIATION_SIMILARITY: f64 = 0.6;
/// Shorter prefixes do not count as abbreviations.
const MIN_ABBREVIATION_LENGTH: usize = 3;

/// The first of the `known` names that is most like `name`, if it is near enough to be what was
/// meant. Case is ignored.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let mut best = None;
    let mut best_similarity = 0.0;
    for candidate in known {
        let similarity = similarity(&name, &candidate.to_lowercase());
        if similarity >= MIN_SIMILARITY && similarity > best_similarity {
            best = Some(candidate);
            best_similarity = similarity;
        }
    }
    best
}

/// A line of help that offers the nearest of the `known` names, or else lists them all.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "none is defined".into(),
        None => format!("choose from `{}`", known.join("`, `")),
    }
}

fn similarity(a: &str, b: &str) -> f64 {
    let by_edits = strsim::normalized_damerau_levenshtein(a, b);
    let is_prefix = a.starts_with(b) || b.starts_with(a);
    if is_prefix && a.len().min(b.len()) >= MIN_ABBREVIATION_LENGTH {
        by_edits.max(ABBREVIATION_SIMILARITY)
    } else {
        by_edits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_offers_a_near_name_or_lists_them_all() {
        let known = ["rows", "raws", "tolerance"];
        let all = "choose from `rows`, `raws`, `tolerance`";
        for (name, help) in [
            ("tolerence", "did you mean `tolerance`?"),
            ("RAWS", "did you mean `raws`?"),
            ("rews", "did you mean `rows`?"),
            ("tol", "did you mean `tolerance`?"),
            ("to", all),
            ("shape", all),
        ] {
            assert_eq!(suggest(name, known), help, "{name}");
        }
        assert_eq!(suggest("rows", []), "none is defined");
    }
}
