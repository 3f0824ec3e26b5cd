//! Reads the report that AddressSanitizer prints.

use crate::outcome::faults::judge::{HostAccess, HostRegion};

/// The stray access that the report in `log` tells of, if there is a report of a known kind.
pub fn parse_report(log: &str) -> Option<HostAccess> {
    let (_, report) = log.split_once("ERROR: AddressSanitizer: ")?;
    let region = region_of(report.split([' ', ':']).next()?)?;
    let lines: Vec<&str> = report
        .lines()
        .take_while(|line| !line.starts_with("SUMMARY"))
        .collect();

    // As in "WRITE of size 4 at 0x6020000000f8 thread T0".
    let (operation, rest) = lines.iter().find_map(|line| line.split_once(" of size "))?;
    Some(HostAccess {
        is_write: operation == "WRITE",
        size: rest.split(' ').next()?.to_owned(),
        region,
        position: lines.iter().find_map(|line| position_in(line)),
    })
}

/// `error` is AddressSanitizer's name for what happened.
fn region_of(error: &str) -> Option<HostRegion> {
    match error {
        // The glue poisons the guard zones of an array that is passed as a pointer.
        "heap-buffer-overflow" | "use-after-poison" => Some(HostRegion::OutsideAllocation),
        "stack-buffer-overflow" | "stack-buffer-underflow" | "dynamic-stack-buffer-overflow" => {
            Some(HostRegion::OutsideLocalArray)
        }
        "global-buffer-overflow" => Some(HostRegion::OutsideGlobalArray),
        "heap-use-after-free" | "stack-use-after-scope" => Some(HostRegion::Freed),
        // This is what it calls a wide access that starts inside an array.
        "unknown-crash" => Some(HostRegion::AcrossEndOfArray),
        _ => None,
    }
}

/// The middle of a line such as "0x6020000000f8 is located 0 bytes after 40-byte region [..)".
fn position_in(line: &str) -> Option<String> {
    let (_, rest) = line.split_once(" is located ")?;
    let (position, _) = rest.split_once(" region")?;
    Some(position.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(error: &str, access: &str) -> String {
        format!(
            "what the program printed\n\
             ==7==ERROR: AddressSanitizer: {error} on address 0x28 at pc 0x11\n\
             {access} at 0x28 thread T0\n\
             0x28 is located 0 bytes after 40-byte region [0x0,0x28)\n\
             SUMMARY: AddressSanitizer: {error}\n"
        )
    }

    #[test]
    fn a_report_gives_the_access_and_where_it_went() {
        let access = HostAccess {
            is_write: true,
            size: "4".to_owned(),
            region: HostRegion::OutsideAllocation,
            position: Some("0 bytes after 40-byte".to_owned()),
        };
        let log = report("heap-buffer-overflow", "WRITE of size 4");
        assert_eq!(parse_report(&log), Some(access));
    }

    #[test]
    fn only_a_known_error_with_an_access_is_read() {
        for (error, access, region) in [
            (
                "stack-buffer-underflow",
                "READ of size 8",
                Some(HostRegion::OutsideLocalArray),
            ),
            (
                "heap-use-after-free",
                "READ of size 8",
                Some(HostRegion::Freed),
            ),
            (
                "unknown-crash",
                "READ of size 32",
                Some(HostRegion::AcrossEndOfArray),
            ),
            ("SEGV", "READ of size 8", None),
            ("heap-buffer-overflow", "something else", None),
        ] {
            let found = parse_report(&report(error, access));
            assert_eq!(found.map(|access| access.region), region, "{error}");
        }
    }
}
