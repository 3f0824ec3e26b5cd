//! Reads the fat binary that nvcc embeds in a library.
//!
//! It holds the PTX to run, and machine code that says how many registers each kernel takes. After
//! its header come entries, each a header of its own and a payload. All numbers are little-endian.

use std::collections::HashMap;
use std::ops::Range;

use object::{Object, ObjectSection, ObjectSymbol, SymbolIndex};

const HEADER_BYTES: usize = 16;
/// The field of the header that gives the length of all entries.
const ENTRIES_LENGTH: Range<usize> = 8..16;

/// The fields of an entry's header.
const ENTRY_KIND: Range<usize> = 0..2;
const ENTRY_HEADER_LENGTH: Range<usize> = 4..8;
const ENTRY_PAYLOAD_LENGTH: Range<usize> = 8..16;
const ENTRY_ARCHITECTURE: Range<usize> = 28..32;

/// The kind of an entry that holds PTX. The others hold machine code.
const KIND_PTX: usize = 1;

/// What the emulator needs from a fat binary.
#[derive(Default)]
pub struct Fatbin<'a> {
    /// The PTX of each source file. That which is missing or compressed is left out.
    pub ptx: Vec<&'a str>,
    /// The registers that each thread of a kernel takes, by the kernel's mangled name.
    pub register_counts: HashMap<&'a str, u64>,
}

impl<'a> Fatbin<'a> {
    /// Reads the fat binary that starts at `image`. If it has code for several architectures, that
    /// for `architecture` is preferred.
    ///
    /// # Safety
    /// `image` must point to a whole fat binary, which stays unchanged for `'a`.
    pub unsafe fn at(image: *const u8, architecture: u64) -> Self {
        // SAFETY: the caller's promise.
        let whole = unsafe { Self::bytes_at(image) };
        Self::from_entries(&whole[HEADER_BYTES..], architecture)
    }

    /// All bytes of the fat binary that starts at `image`.
    ///
    /// # Safety
    /// As for [`Self::at`].
    pub unsafe fn bytes_at(image: *const u8) -> &'a [u8] {
        // SAFETY: a fat binary starts with its header.
        let header = unsafe { std::slice::from_raw_parts(image, HEADER_BYTES) };
        let length = number(header, ENTRIES_LENGTH).unwrap_or(0);
        // SAFETY: the header gives the length of what follows it.
        unsafe { std::slice::from_raw_parts(image, HEADER_BYTES + length) }
    }

    fn from_entries(mut bytes: &'a [u8], architecture: u64) -> Self {
        let mut entries = Vec::from_iter(std::iter::from_fn(|| take_entry(&mut bytes)));
        entries.sort_by_key(|entry| entry.architecture != architecture);

        let mut fatbin = Self::default();
        for entry in entries {
            if entry.kind == KIND_PTX {
                if fatbin.ptx.is_empty() {
                    fatbin.ptx.extend(plain_ptx(entry.payload));
                }
            } else if fatbin.register_counts.is_empty()
                && let Some(counts) = register_counts(entry.payload)
            {
                fatbin.register_counts = counts;
            }
        }
        fatbin
    }
}

struct FatbinEntry<'a> {
    kind: usize,
    architecture: u64,
    payload: &'a [u8],
}

/// Takes the first entry off `entries`.
fn take_entry<'a>(entries: &mut &'a [u8]) -> Option<FatbinEntry<'a>> {
    let kind = number(entries, ENTRY_KIND)?;
    let architecture = number(entries, ENTRY_ARCHITECTURE)? as u64;
    let header_length = number(entries, ENTRY_HEADER_LENGTH)?;
    let payload_length = number(entries, ENTRY_PAYLOAD_LENGTH)?;
    // At least one byte is taken, so that a damaged entry cannot be read for ever.
    let after_header = entries.get(header_length.max(1)..)?;
    let (payload, rest) = after_header.split_at_checked(payload_length)?;
    *entries = rest;
    Some(FatbinEntry {
        kind,
        architecture,
        payload,
    })
}

/// The text of a PTX entry, unless it is compressed.
fn plain_ptx(payload: &[u8]) -> Option<&str> {
    let before_padding = payload.split(|&byte| byte == 0).next()?;
    match str::from_utf8(before_padding) {
        Ok(text) if text.contains(".version") => Some(text),
        _ => None,
    }
}

/// Reads each kernel's register count from the section `.nv.info` of machine code.
///
/// It gives `None` for what is no readable ELF file, such as compressed code. That is no fault,
/// since a kernel can run with a guessed count.
pub fn register_counts(machine_code: &[u8]) -> Option<HashMap<&str, u64>> {
    /// The format of an attribute whose third and fourth bytes give the length of a value.
    const FORMAT_WITH_VALUE: u8 = 4;
    /// The attribute whose value is a kernel's symbol and its register count.
    const REGISTER_COUNT: u8 = 0x2f;

    let file = object::File::parse(machine_code).ok()?;
    let mut attributes = file.section_by_name(".nv.info")?.data().ok()?;
    let mut counts = HashMap::new();
    while let &[format, attribute, low, high, ref after_header @ ..] = attributes {
        let length = match format {
            FORMAT_WITH_VALUE => u16::from_le_bytes([low, high]),
            _ => 0,
        };
        let (value, rest) = after_header.split_at_checked(length.into())?;
        if attribute == REGISTER_COUNT {
            let index = SymbolIndex(number(value, 0..4)?);
            let kernel = file.symbol_by_index(index).ok()?.name().ok()?;
            counts.insert(kernel, number(value, 4..8)? as u64);
        }
        attributes = rest;
    }
    Some(counts)
}

/// The little-endian number in this field of `bytes`.
fn number(bytes: &[u8], field: Range<usize>) -> Option<usize> {
    let mut value = 0;
    for &byte in bytes.get(field)?.iter().rev() {
        value = (value << 8) | usize::from(byte);
    }
    Some(value)
}
