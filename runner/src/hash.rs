//! Names for contents. The ledger stores them, so they must never change.

/// Stands for `parts`, and can name a file.
pub fn of(parts: &[&[u8]]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes()).update(part);
    }
    hasher.finalize().to_hex()[..32].into()
}
