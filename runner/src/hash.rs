//! Content hashes. The ledger stores them, so the way they are made must never change.

/// How many hexadecimal digits a hash has.
const DIGITS: usize = 32;

/// The hash of a sequence of byte strings, in hexadecimal, so that it can name a file.
pub fn of(parts: &[&[u8]]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        // The length keeps `["ab", "c"]` apart from `["a", "bc"]`.
        hasher.update(&part.len().to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().to_hex()[..DIGITS].into()
}
