//! Reads from the log of `ptxas -v` which kernels keep some of their registers in local memory.

use std::collections::BTreeMap;

const FUNCTION_MARK: &str = "Function properties for ";
const SPILL_MARK: &str = " bytes spill stores";

/// The bytes that each function's spills store, by its mangled name.
pub fn find(log: &str) -> BTreeMap<String, u64> {
    let mut spills = BTreeMap::new();
    for (line, next) in log.lines().zip(log.lines().skip(1)) {
        if let Some((_, function)) = line.split_once(FUNCTION_MARK)
            && let Some(count) = next.split(',').find_map(|it| it.strip_suffix(SPILL_MARK))
            && let Ok(bytes) = count.trim().parse()
        {
            spills.insert(function.trim().into(), bytes);
        }
    }
    spills
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_function_has_the_stores_on_the_line_below_its_name() {
        let log = "\
ptxas info    : Compiling entry function '_Z3addPf' for 'sm_80'
ptxas info    : Function properties for _Z3addPf
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Function properties for tiles
    200 bytes stack frame, 196 bytes spill stores, 312 bytes spill loads
ptxas info    : Used 32 registers";
        let expected = [("_Z3addPf".into(), 0), ("tiles".into(), 196)];
        assert_eq!(super::find(log), expected.into());
    }
}
