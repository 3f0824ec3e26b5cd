//! `printf` in a kernel. The host's C library formats each conversion.

use std::ffi::{CString, c_char, c_int};

use super::access::WarpAccess;
use super::executor::WarpExecutor;
use super::taint::LoadedValues;
use crate::card::WARP_SIZE;
use crate::emulator::kernel_output::{self, PrintingLaunch};
use crate::emulator::ptx::PtxType;
use crate::emulator::races::{AccessKind, Scope};

/// A longer string is cut off.
const MAX_STRING_BYTES: usize = 1 << 16;
/// What may stand between a `%` and the letter of its conversion. A GPU knows no `z`, and prints
/// `%zu` as it stands.
const FLAG_BYTES: &[u8] = b"-+ #.*0123456789hl";

/// The values that follow the format in one thread's call. Each is aligned to its size.
struct PrintfArguments {
    lane: usize,
    next_address: u64,
    used: u64,
}

impl WarpExecutor<'_, '_> {
    /// Prints for one lane, given the addresses of the format and of the values. Returns how many
    /// values it used.
    pub fn printf(&mut self, lane: usize, format_address: u64, values_address: u64) -> u64 {
        let format = self.read_string(lane, format_address);
        let mut arguments = PrintfArguments {
            lane,
            next_address: values_address,
            used: 0,
        };
        let mut text = Vec::new();
        let mut rest = format.as_bytes();
        while let Some(found) = find_conversion(rest) {
            let conversion = &rest[found.clone()];
            let pattern = self.with_widths(conversion, &mut arguments);
            text.extend(&rest[..found.start]);
            text.extend(self.convert(conversion, &pattern, &mut arguments));
            rest = &rest[found.end..];
        }
        text.extend(rest);
        self.print(text);
        arguments.used
    }

    /// A submission's text comes out at once, so that a crash of its host code loses none.
    fn print(&mut self, text: Vec<u8>) {
        if !self.device.settings.is_whole_program {
            return kernel_output::print(&text);
        }
        let launch = PrintingLaunch {
            started: self.device.history.work_started(),
            kernel: self.launch.name.to_owned(),
            trace: self.launch.trace,
        };
        self.device.reporter.kernel_output.keep(launch, text);
    }

    /// Reads a C string from the device's memory, with all the checks of a lane's own loads.
    pub fn read_string(&mut self, lane: usize, address: u64) -> CString {
        let mut bytes = Vec::new();
        for address in (address..).take(MAX_STRING_BYTES) {
            match self.read_number(lane, address, 1) {
                0 => break,
                byte => bytes.push(byte as u8),
            }
        }
        CString::new(bytes).expect("the string ends before its first zero")
    }

    /// Reads a number of `bytes` from the device's memory, with all the checks of a lane's loads.
    pub fn read_number(&mut self, lane: usize, address: u64, bytes: u32) -> u64 {
        self.load_in_lane(lane, address, bytes).values[lane]
    }

    fn load_in_lane(&mut self, lane: usize, address: u64, bytes: u32) -> LoadedValues {
        let access = WarpAccess {
            scope: Scope::Device,
            observes: false,
            kind: AccessKind::Read,
            addresses: &[address; WARP_SIZE],
            active: 1 << lane,
        };
        self.device.steps += 1;
        self.load(PtxType::U64.with_bits(8 * bytes), access)
    }

    fn next_argument(&mut self, arguments: &mut PrintfArguments, bytes: u32) -> u64 {
        let address = arguments.next_address.next_multiple_of(bytes.into());
        arguments.next_address = address + u64::from(bytes);
        arguments.used += 1;
        let loaded = self.load_in_lane(arguments.lane, address, bytes);
        if !loaded.taint.is_clean() {
            self.device.report_shown_value(loaded.taint.origin);
        }
        loaded.values[arguments.lane]
    }

    /// A conversion in which each `*` is replaced by the width or precision that it stands for.
    fn with_widths(&mut self, conversion: &[u8], arguments: &mut PrintfArguments) -> CString {
        let mut pattern = Vec::new();
        for &byte in conversion {
            if byte == b'*' {
                let width = self.next_argument(arguments, 4) as i32;
                pattern.extend(width.to_string().bytes());
            } else {
                pattern.push(byte);
            }
        }
        CString::new(pattern).expect("a part of a C string has no zero")
    }

    /// The text of one value. `pattern` must be what [`Self::with_widths`] made of `conversion`.
    fn convert(
        &mut self,
        conversion: &[u8],
        pattern: &CString,
        arguments: &mut PrintfArguments,
    ) -> Vec<u8> {
        let letter = conversion[conversion.len() - 1];
        let is_wide = letter == b'p' || conversion.contains(&b'l');
        let pattern = pattern.as_ptr();
        match letter {
            b'a' | b'A' | b'e'..=b'g' | b'E'..=b'G' => {
                let value = f64::from_bits(self.next_argument(arguments, 8));
                // SAFETY: the pattern has one conversion, which takes a double.
                formatted(|to, room| unsafe { libc::snprintf(to, room, pattern, value) })
            }
            b'c' | b'd' | b'i' | b'o' | b'p' | b'u' | b'x' | b'X' => {
                let value = self.next_argument(arguments, if is_wide { 8 } else { 4 });
                // SAFETY: the pattern has one conversion, which follows no pointer.
                formatted(|to, room| unsafe { libc::snprintf(to, room, pattern, value) })
            }
            b's' if !is_wide => {
                let text = match self.next_argument(arguments, 8) {
                    0 => c"(null)".to_owned(),
                    address => self.read_string(arguments.lane, address),
                };
                // SAFETY: the pattern has one conversion, which takes a C string.
                formatted(|to, room| unsafe { libc::snprintf(to, room, pattern, text.as_ptr()) })
            }
            b'%' => b"%".to_vec(),
            _ => conversion.to_vec(),
        }
    }
}

/// Where the first conversion of a format is, from its `%` to its letter.
fn find_conversion(format: &[u8]) -> Option<std::ops::Range<usize>> {
    let start = format.iter().position(|&byte| byte == b'%')?;
    let mut after_percent = format[start + 1..].iter();
    let flags = after_percent.position(|byte| !FLAG_BYTES.contains(byte))?;
    Some(start..start + flags + 2)
}

/// What a call of `snprintf` writes, given a buffer and its size.
fn formatted(snprintf: impl Fn(*mut c_char, usize) -> c_int) -> Vec<u8> {
    // A negative length stands for a pattern that it refuses.
    let length = snprintf(std::ptr::null_mut(), 0).max(0) as usize;
    let mut text = vec![0; length + 1];
    snprintf(text.as_mut_ptr().cast(), text.len());
    text.truncate(length);
    text
}
