//! Reads Oclgrind's log.
//!
//! A report is a headline and the indented lines below it. Those name the kernel and, for each
//! access, the work-item, its LLVM instruction and the line of the program's source:
//!
//! ```text
//! Invalid write of size 4 at global memory address 0x2000000000200
//!     Kernel: shift
//!     Entity: Global(127,0,0) Local(63,0,0) Group(1,0,0)
//!       store float %0, float addrspace(1)* %arrayidx4, align 4, !dbg !92
//!     At line 3 (column 14) of input.cl:
//!       y[i + 1] = x[i];
//! ```

use crate::outcome::faults::opencl::{AddressSpace, HazardKind};

const FATAL_HEADLINE: &str = "OCLGRIND FATAL ERROR";

/// An address holds the number of its buffer above this many bits of offset.
const OFFSET_BITS: u32 = 48;

/// One report of Oclgrind's.
#[derive(Clone, Debug, PartialEq)]
pub enum OclgrindReport {
    /// A kernel did something that is undefined.
    Hazard {
        kind: HazardKind,
        kernel: String,
        /// The access at fault. A race has two.
        accesses: Vec<ReportedAccess>,
    },
    /// Oclgrind could not go on with a kernel, for this reason.
    Fatal { reason: String },
}

/// One work-item's part in a report.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportedAccess {
    /// The work-item's global id, as in `(127,0,0)`.
    pub work_item: Option<String>,
    /// Whether the instruction is an atomic operation.
    pub is_atomic: bool,
    pub is_volatile: bool,
    pub position: Option<KernelPosition>,
}

/// A place in the source of an OpenCL program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelPosition {
    /// The compiler's name for the program's source, or a file that the source includes.
    pub file: String,
    pub line: u32,
    /// The byte of the line, counted from 1. It is 0 if it is not known.
    pub column: u32,
    /// The line as the report quotes it, which tells one program from another.
    pub text: String,
}

/// The reports in `log`. One of a kind that is not known here is passed over.
pub fn parse(log: &str) -> Vec<OclgrindReport> {
    let mut reports = Vec::new();
    let mut lines = log.lines().peekable();
    while let Some(headline) = lines.next() {
        if headline.starts_with(FATAL_HEADLINE) {
            let reason = lines.next().unwrap_or_default().trim().to_owned();
            reports.push(OclgrindReport::Fatal { reason });
            continue;
        }
        let mut body = Vec::new();
        while let Some(line) = lines.next_if(|line| line.starts_with('\t')) {
            body.push(line.trim());
        }
        if let Some(kind) = kind_of(headline) {
            reports.push(hazard(kind, &body));
        }
    }
    reports
}

fn kind_of(headline: &str) -> Option<HazardKind> {
    let starts = |words: &str| headline.starts_with(words);
    let is_write = starts("Invalid write") || starts("Write-write");

    if starts("Invalid read of size") || starts("Invalid write of size") {
        let (_, address) = headline.rsplit_once("0x")?;
        let address = u64::from_str_radix(address.trim(), 16).ok()?;
        return Some(HazardKind::Overrun {
            is_write,
            space: space_in(headline)?,
            offset: signed_offset(address),
        });
    }
    if starts("Read-write data race") || starts("Write-write data race") {
        return Some(HazardKind::Race {
            are_both_writes: is_write,
            space: space_in(headline)?,
        });
    }
    if starts("Uninitialized value written") {
        return Some(HazardKind::StoresUninitialised(space_in(headline)?));
    }
    if starts("Uninitialized address") || starts("Instruction depends on an uninitialized") {
        return Some(HazardKind::UninitialisedAddress);
    }
    if starts("Controlflow depends on uninitialized") {
        return Some(HazardKind::UninitialisedBranch);
    }
    if starts("Invalid memory load") || starts("Invalid memory store") || starts("Unaligned") {
        return Some(HazardKind::Misaligned);
    }
    if starts("Work-group divergence") {
        return Some(HazardKind::DivergentBarrier);
    }
    if starts("Invalid read from write-only") || starts("Invalid write to read-only") {
        return Some(HazardKind::AgainstBufferFlags { is_write });
    }
    None
}

fn space_in(headline: &str) -> Option<AddressSpace> {
    let (before, _) = headline.split_once(" memory address")?;
    match before.rsplit(' ').next()? {
        "global" | "constant" => Some(AddressSpace::Global),
        "local" => Some(AddressSpace::Local),
        "private" => Some(AddressSpace::Private),
        _ => None,
    }
}

/// The offset of `address` in its buffer. One before the start has borrowed from the number above.
fn signed_offset(address: u64) -> i64 {
    let spare_bits = u64::BITS - OFFSET_BITS;
    ((address << spare_bits) as i64) >> spare_bits
}

fn hazard(kind: HazardKind, body: &[&str]) -> OclgrindReport {
    let mut kernel = String::new();
    let mut accesses = Vec::new();
    let mut access = ReportedAccess::default();
    let mut lines = body.iter();
    while let Some(line) = lines.next() {
        if let Some(name) = line.strip_prefix("Kernel:") {
            name.trim().clone_into(&mut kernel);
        } else if let Some(mut position) = position_in(line) {
            position.text = lines.next().copied().unwrap_or_default().to_owned();
            access.position = Some(position);
        } else if line.starts_with("Second entity:") {
            accesses.push(access);
            access = ReportedAccess {
                work_item: work_item_in(line),
                ..ReportedAccess::default()
            };
        } else if let Some(work_item) = work_item_in(line) {
            access.work_item.get_or_insert(work_item);
        } else {
            access.is_atomic |= calls_atomic(line);
            access.is_volatile |= line.contains(" volatile ");
        }
    }
    accesses.push(access);
    OclgrindReport::Hazard {
        kind,
        kernel,
        accesses,
    }
}

/// Whether `instruction` calls a function such as `atomic_add` or `atom_add`.
fn calls_atomic(instruction: &str) -> bool {
    let Some((_, mangled)) = instruction.split_once("@_Z") else {
        return false;
    };
    let name = mangled.trim_start_matches(|it: char| it.is_ascii_digit());
    name.starts_with("atom")
}

fn work_item_in(line: &str) -> Option<String> {
    let (_, rest) = line.split_once(" Global")?;
    rest.split(' ').next().map(String::from)
}

/// Reads `At line 3 (column 14) of input.cl:`.
fn position_in(line: &str) -> Option<KernelPosition> {
    let (number, rest) = line.strip_prefix("At line ")?.split_once(" (column ")?;
    let (column, file) = rest.split_once(") of ")?;
    Some(KernelPosition {
        file: file.trim_end_matches(':').to_owned(),
        line: number.parse().ok()?,
        column: column.parse().ok()?,
        text: String::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::AddressSpace::{Global, Local};
    use super::*;

    /// What Oclgrind 21.10 wrote for a few small kernels.
    const RECORDED: &str = include_str!("recorded.txt");

    fn hazards() -> Vec<(String, HazardKind, Vec<ReportedAccess>)> {
        let mut hazards = Vec::new();
        for report in parse(RECORDED) {
            if let OclgrindReport::Hazard {
                kind,
                kernel,
                accesses,
            } = report
            {
                hazards.push((kernel, kind, accesses));
            }
        }
        hazards
    }

    #[test]
    fn each_report_gets_its_kind() {
        let overrun = |is_write, space, offset| HazardKind::Overrun {
            is_write,
            space,
            offset,
        };
        let race = |are_both_writes, space| HazardKind::Race {
            are_both_writes,
            space,
        };
        let expected = [
            ("past_end", overrun(true, Global, 512)),
            ("before_start", overrun(false, Global, -4)),
            ("plain_sum", race(true, Global)),
            ("no_barrier", race(false, Local)),
            ("atomic_sum", race(false, Global)),
            ("accumulates", HazardKind::StoresUninitialised(Global)),
            ("branches", HazardKind::UninitialisedBranch),
            ("returns_early", HazardKind::DivergentBarrier),
            ("misaligned", HazardKind::Misaligned),
        ];
        let found = hazards()
            .into_iter()
            .map(|(kernel, kind, _)| (kernel, kind));
        let expected = expected.map(|(kernel, kind)| (kernel.to_owned(), kind));
        assert_eq!(Vec::from_iter(found), expected);
    }

    #[test]
    fn an_access_has_its_work_item_and_its_line() {
        let (_, _, accesses) = hazards().remove(0);
        let position = KernelPosition {
            file: "input.cl".into(),
            line: 3,
            column: 14,
            text: "y[i + 1] = x[i];".into(),
        };
        let expected = ReportedAccess {
            work_item: Some("(127,0,0)".into()),
            position: Some(position),
            ..ReportedAccess::default()
        };
        assert_eq!(accesses, [expected]);
    }

    #[test]
    fn a_race_tells_of_both_instructions() {
        let (_, _, accesses) = hazards().remove(4);
        let kinds = accesses.iter().map(|it| (it.is_volatile, it.is_atomic));
        assert_eq!(Vec::from_iter(kinds), [(false, true), (true, false)]);
    }

    #[test]
    fn a_fatal_error_has_its_reason_and_a_log_may_end_anywhere() {
        let reason = "Unsupported instruction: freeze".into();
        assert_eq!(
            parse(RECORDED).pop(),
            Some(OclgrindReport::Fatal { reason })
        );

        let whole = parse(RECORDED).len();
        for end in 0..RECORDED.len() {
            assert!(parse(&RECORDED[..end]).len() <= whole);
        }
    }
}
