//! What nvcc embeds in a library: PTX to run, and machine code that says how many registers it takes.

use std::collections::HashMap;

use object::{Object, ObjectSection, ObjectSymbol, SymbolIndex};

pub const HEADER_BYTES: usize = 16;

#[derive(Default)]
pub struct Fatbin<'a> {
    /// `None` if there is none, or it is compressed.
    pub ptx: Option<&'a str>,
    /// For each thread, by kernel.
    pub registers: HashMap<&'a str, u64>,
}

/// A little-endian number of `width` bytes.
fn field(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(
        bytes
            .get(at..at + width)?
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | usize::from(byte)),
    )
}

/// Of what follows the header.
pub fn length(header: &[u8]) -> usize {
    field(header, 8, 8).unwrap_or(0)
}

impl<'a> Fatbin<'a> {
    pub fn read(mut entries: &'a [u8]) -> Self {
        const PTX: usize = 1;
        let mut next = || {
            let (kind, header, size) = (
                field(entries, 0, 2)?,
                field(entries, 4, 4)?,
                field(entries, 8, 8)?,
            );
            let payload;
            (payload, entries) = entries.get(header.max(1)..)?.split_at_checked(size)?;
            Some((kind, payload))
        };
        let mut fatbin = Self::default();
        while let Some((kind, payload)) = next() {
            if kind == PTX {
                let text = payload
                    .split(|&byte| byte == 0)
                    .next()
                    .and_then(|text| str::from_utf8(text).ok());
                fatbin.ptx = fatbin.ptx.or(text.filter(|text| text.contains(".version")));
            } else if fatbin.registers.is_empty() {
                fatbin.registers = register_counts(payload).unwrap_or_default();
            }
        }
        fatbin
    }
}

/// `.nv.info` is a list of attributes: a format, a name, two bytes, and for one format that many more.
fn register_counts(cubin: &[u8]) -> Option<HashMap<&str, u64>> {
    const SIZED: u8 = 4;
    const REGISTER_COUNT: u8 = 0x2f;
    let file = object::File::parse(cubin).ok()?;
    let (mut attributes, mut counts) = (
        file.section_by_name(".nv.info")?.data().ok()?,
        HashMap::new(),
    );
    while let &[format, name, _, _, ref rest @ ..] = attributes {
        let value;
        (value, attributes) = rest.split_at_checked(if format == SIZED {
            field(attributes, 2, 2)?
        } else {
            0
        })?;
        if name == REGISTER_COUNT {
            let kernel = file
                .symbol_by_index(SymbolIndex(field(value, 0, 4)?))
                .ok()?
                .name()
                .ok()?;
            counts.insert(kernel, field(value, 4, 4)? as u64);
        }
    }
    Some(counts)
}
