//! `printf` in a kernel. The C library formats each conversion.

use std::ffi::CString;

use super::turn::Turn;
use crate::emulator::WARP;
use crate::emulator::memory::races::Touch;
use crate::emulator::ptx::Type;

const MAX_STRING_BYTES: usize = 1 << 16;

impl Turn<'_, '_> {
    fn read(&mut self, lane: usize, address: u64, bytes: u32) -> u64 {
        let addresses = [address.next_multiple_of(bytes.into()); WARP];
        self.device.steps += 1;
        self.load(
            Type {
                bits: 8 * bytes,
                ..Type::U64
            },
            Touch::Read,
            &addresses,
            1 << lane,
        )
        .0[lane]
    }

    pub fn string(&mut self, lane: usize, address: u64) -> CString {
        let bytes = (address..)
            .take(MAX_STRING_BYTES)
            .map(|address| self.read(lane, address, 1) as u8);
        CString::new(Vec::from_iter(bytes.take_while(|&byte| byte != 0))).unwrap_or_default()
    }

    /// `values` is where the arguments lie, each aligned to its size. Returns how many it used.
    pub fn printf(&mut self, lane: usize, format: u64, mut values: u64) -> u64 {
        let (format, mut used) = (self.string(lane, format), 0);
        let mut next = |turn: &mut Self, bytes: u32| {
            let address = values.next_multiple_of(bytes.into());
            (values, used) = (address + u64::from(bytes), used + 1);
            turn.read(lane, address, bytes)
        };
        let mut rest = format.as_bytes();
        while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
            let flags = rest[start + 1..]
                .iter()
                .take_while(|byte| b"-+ #.*0123456789hlz".contains(byte))
                .count();
            let Some(&conversion) = rest.get(start + 1 + flags) else {
                break;
            };
            let (whole, mut pattern) = (&rest[start..start + flags + 2], Vec::new());
            for &byte in whole {
                pattern.extend(if byte == b'*' {
                    (next(self, 4) as i32).to_string().into_bytes()
                } else {
                    vec![byte]
                });
            }
            let is_wide = conversion == b'p' || whole.iter().any(|byte| b"lz".contains(byte));
            let pattern = CString::new(pattern).unwrap_or_default();
            print(&rest[..start]);
            // SAFETY: the pattern has one conversion, which gets a value of its kind.
            unsafe {
                match conversion {
                    b'a' | b'A' | b'e'..=b'g' | b'E'..=b'G' => {
                        libc::printf(pattern.as_ptr(), f64::from_bits(next(self, 8)))
                    }
                    b'c' | b'd' | b'i' | b'o' | b'p' | b'u' | b'x' | b'X' => {
                        libc::printf(pattern.as_ptr(), next(self, if is_wide { 8 } else { 4 }))
                    }
                    b's' if !is_wide => {
                        let address = next(self, 8);
                        libc::printf(
                            pattern.as_ptr(),
                            if address == 0 {
                                c"(null)".into()
                            } else {
                                self.string(lane, address)
                            }
                            .as_ptr(),
                        )
                    }
                    _ => print(if conversion == b'%' { b"%" } else { whole }),
                };
            }
            rest = &rest[start + whole.len()..];
        }
        print(rest);
        used
    }
}

/// Through the C library's buffer, so that it keeps its place among the host's output.
fn print(text: &[u8]) -> i32 {
    // SAFETY: the precision keeps it within `text`.
    unsafe { libc::printf(c"%.*s".as_ptr(), text.len() as i32, text.as_ptr()) }
}
