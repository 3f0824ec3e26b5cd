use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Operand, Space, Statement, parse};
use crate::emulator::program::{Operation, Program, link};
use crate::emulator::sites::Sites;

const SAMPLE: &str = include_str!("../../../tests/fixtures/sample.ptx");

fn linked(text: &str) -> Vec<Program> {
    let Ok(module) = parse(text) else {
        return Vec::new();
    };
    let addresses = HashMap::from([("table", 64)]);
    let kernels = module
        .functions
        .iter()
        .filter(|function| function.is_kernel);
    kernels
        .map(|kernel| link(&module, &addresses, kernel, &mut Sites::default()))
        .collect()
}

fn lacking(text: &str) -> Vec<String> {
    let code = linked(text).into_iter().flat_map(|program| program.code);
    code.filter_map(|each| {
        if let Operation::Lacking(what) = each.operation {
            Some(what)
        } else {
            None
        }
    })
    .collect()
}

#[test]
fn the_sample_is_read_whole() {
    let module = parse(SAMPLE).unwrap();
    let table = &module.variables[0];
    assert_eq!(
        (table.name, table.space, table.bytes),
        ("table", Space::Constant, 8)
    );
    assert_eq!(
        table.initial,
        [Operand::Integer(1), Operand::Integer(-2i64 as u64)]
    );
    assert_eq!(
        Vec::from_iter(module.functions.iter().map(|function| function.name)),
        ["halve", "kernel"]
    );
    assert_eq!(
        (module.functions[1].max_threads, module.files[&1]),
        (Some(128), "runner-sources/solution.cu")
    );
    assert!(
        !module.functions[1]
            .body
            .iter()
            .any(|statement| matches!(statement, Statement::Unreadable(_)))
    );
    assert_eq!(lacking(SAMPLE), [""; 0]);
}

#[test]
fn an_unknown_modifier_is_never_ignored() {
    for opcode in [
        "fma.rm.new.f32",
        "fma.rm.rn.f32",
        "fma.rm.f128",
        "fmb.rm.f32",
    ] {
        assert_eq!(
            lacking(&SAMPLE.replace("fma.rm.f32", opcode)),
            [format!("the instruction `{opcode}`")]
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_makes_the_reader_panic(
        text in r#"(\.entry|\.func|\.reg|\.b32|\.param|\.loc|\.file|\.align|k|%r|0[fdxb]|1e|//|/\*|[-+@!|<>=:;,.(){}\[\]" \n0-9é]|\PC){0,40}"#,
    ) {
        prop_assert!(parse(&text).err().is_none_or(|token| text.contains(token)));
        linked(&format!(".entry k() {{ {text} }}"));
    }

    #[test]
    fn damaged_ptx_is_refused_or_decoded(damage in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..6)) {
        let mut pieces: Vec<_> = SAMPLE.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        let spares = [&pieces[..], &["", "{", "}", "0", "99999999999", "18446744073709551615", "\"", "é"].repeat(50)].concat();
        for [at, with] in damage {
            *at.get_mut(&mut pieces) = spares[with.index(spares.len())];
        }
        for program in linked(&pieces.concat()) {
            prop_assert!(matches!(program.code.last().unwrap().operation, Operation::Return));
        }
    }
}
