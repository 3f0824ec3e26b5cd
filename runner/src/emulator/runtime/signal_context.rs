//! Reads from a signal's context whether the access that faulted was a read or a write. Each
//! architecture says so in its own way.

use crate::emulator::races::AccessKind;

/// The kind of the access that raised the SIGSEGV with this `context`.
#[cfg(target_arch = "x86_64")]
pub fn access_kind(context: &libc::ucontext_t) -> AccessKind {
    /// The bit of a page fault's error code that is set for a write.
    const WRITE_BIT: i64 = 2;
    if context.uc_mcontext.gregs[libc::REG_ERR as usize] & WRITE_BIT == 0 {
        AccessKind::Read
    } else {
        AccessKind::Write
    }
}

/// The kind of the access that raised the SIGSEGV with this `context`.
#[cfg(target_arch = "aarch64")]
pub fn access_kind(context: &libc::ucontext_t) -> AccessKind {
    /// The size of the area of records, which ends the machine's context. libc keeps it private.
    const RECORD_BYTES: usize = 4096;

    let start = std::ptr::from_ref(&context.uc_mcontext).cast::<u8>();
    // SAFETY: these are the bytes of the struct, in the signal's frame.
    let bytes = unsafe { std::slice::from_raw_parts(start, size_of::<libc::mcontext_t>()) };
    arm64::access_kind(&bytes[bytes.len() - RECORD_BYTES..])
}

/// See `asm/sigcontext.h` in Linux, and the register ESR_EL1 in Arm's manual.
#[cfg(any(target_arch = "aarch64", test))]
mod arm64 {
    use crate::emulator::races::AccessKind;

    /// The tag of the record that holds the exception syndrome.
    pub const ESR_MAGIC: u32 = 0x4553_5201;
    /// A record starts with its tag and its size, of four bytes each.
    const HEADER_BYTES: usize = 8;
    /// The syndrome's bit "write, not read".
    const WRITE_BIT: u32 = 1 << 6;

    pub fn access_kind(records: &[u8]) -> AccessKind {
        match syndrome(records) {
            Some(syndrome) if syndrome & WRITE_BIT != 0 => AccessKind::Write,
            _ => AccessKind::Read,
        }
    }

    /// The low half of the exception syndrome. A signal that was sent has none.
    fn syndrome(mut records: &[u8]) -> Option<u32> {
        while word_at(records, 0)? != ESR_MAGIC {
            let size = word_at(records, 4)? as usize;
            let is_terminator = size == 0;
            if is_terminator {
                return None;
            }
            records = records.get(size..)?;
        }
        word_at(records, HEADER_BYTES)
    }

    fn word_at(bytes: &[u8], offset: usize) -> Option<u32> {
        let word = bytes.get(offset..)?.first_chunk()?;
        Some(u32::from_le_bytes(*word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_arm64_the_syndrome_is_found_behind_other_records() {
        const FPSIMD_MAGIC: u32 = 0x4650_8001;
        let kind_with = |last_record: [u32; 4]| {
            let words = [[FPSIMD_MAGIC, 16, u32::MAX, u32::MAX], last_record, [0; 4]];
            arm64::access_kind(bytemuck::cast_slice(&words))
        };
        assert!(kind_with([arm64::ESR_MAGIC, 16, 0x9200_0047, 0]) == AccessKind::Write);
        assert!(kind_with([arm64::ESR_MAGIC, 16, 0x9200_0007, 0]) == AccessKind::Read);
        assert!(kind_with([0; 4]) == AccessKind::Read);
    }
}
