//! Hashes every k-gram of a submission's files: every [`K`] tokens in a row.

use std::path::PathBuf;

use super::tokens::{CommentStyle, SourceToken, TokenValue, tokenize};

/// How many tokens in a row must agree for a match.
pub const K: usize = 12;

const HASH_ROTATION: u32 = 23;
/// The multiplier of Fibonacci hashing: 2^64 divided by the golden ratio.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The hash of one k-gram.
pub type Fingerprint = u64;

/// One file of a submission.
pub struct ComparedFile {
    /// The file's path, which says its language and is shown with its excerpts.
    pub path: PathBuf,
    /// The file's contents.
    pub text: String,
}

/// One k-gram, and where it stands.
pub struct KGram {
    /// The hash of its tokens.
    pub fingerprint: Fingerprint,
    /// The index of its file.
    pub file: usize,
    /// The line of its first token.
    pub first_line: u32,
    /// The line of its last token.
    pub last_line: u32,
}

/// A submission's files with their k-grams.
pub struct Fingerprinted {
    /// The files that were read.
    pub files: Vec<ComparedFile>,
    /// The k-grams of one file after another. Each overlaps the next in all tokens but one.
    pub k_grams: Vec<KGram>,
}

impl Fingerprinted {
    /// Tokenizes `files` and hashes their k-grams.
    pub fn new(files: Vec<ComparedFile>) -> Self {
        let mut k_grams = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let style = match file.path.extension() {
                Some(extension) if extension == "py" => CommentStyle::Python,
                _ => CommentStyle::C,
            };
            let tokens = tokenize(&file.text, style);
            k_grams.extend(tokens.windows(K).map(|window| KGram {
                fingerprint: fingerprint(window),
                file: index,
                first_line: window[0].line,
                last_line: window[K - 1].line,
            }));
        }
        Self { files, k_grams }
    }

    /// The fingerprints that occur, each once, in ascending order.
    pub fn distinct_fingerprints(&self) -> Vec<Fingerprint> {
        let mut all = Vec::from_iter(self.k_grams.iter().map(|k_gram| k_gram.fingerprint));
        all.sort_unstable();
        all.dedup();
        all
    }
}

/// An identifier counts only by where it last stood within the k-gram, as in Baker's parameterized
/// matching. So `a = a + b` equals `x = x + y`, but not `x = y + x`, whatever comes before.
fn fingerprint(k_gram: &[SourceToken]) -> Fingerprint {
    let mut hash: u64 = 0;
    for (position, token) in k_gram.iter().enumerate() {
        let value = match token.value {
            TokenValue::Fixed(value) => value,
            TokenValue::Identifier {
                distance_to_previous: Some(distance),
            } if distance <= position => distance as u64 + 1,
            TokenValue::Identifier { .. } => 1,
        };
        hash = (hash.rotate_left(HASH_ROTATION) ^ value).wrapping_mul(HASH_MULTIPLIER);
    }
    hash
}
