//! What a result stands on in a spec. The ledger stores these hashes, so they must never change.

use toml::{Table, Value};

use super::EntryPoint;

/// Keys that only people and `runner bench` read. Editing them regrades nobody.
const UNJUDGED_KEYS: [&str; 5] = ["title", "statement", "hints", "folder", "benchmarks"];
const UNJUDGED_IN_BENCH: [&str; 2] = ["bytes", "flops"];
/// The course's hash has the limits that apply, wherever they are written.
const UNJUDGED_AS_WRITTEN: [&str; 2] = ["format", "limits"];

pub fn judged(mut spec: Table) -> Table {
    spec.retain(|key, _| !UNJUDGED_KEYS.contains(&key));
    if let Some(Value::Table(bench)) = spec.get_mut("bench") {
        bench.retain(|key, _| !UNJUDGED_IN_BENCH.contains(&key));
    }
    spec
}

pub fn as_written(judged: &Table) -> blake3::Hash {
    blake3::hash(judged.to_string().as_bytes())
}

/// The order of keys counts only where it says in which order an entry returns its outputs.
pub fn in_any_order(mut judged: Table, entries: &[EntryPoint]) -> blake3::Hash {
    judged.retain(|key, _| !UNJUDGED_AS_WRITTEN.contains(&key));
    if let Some(Value::Table(rules)) = judged.get_mut("rules") {
        for list in rules.iter_mut().filter_map(|(_, list)| list.as_array_mut()) {
            list.sort_by_key(canonical);
        }
    }
    let outputs = Vec::from_iter(
        judged
            .get("outputs")
            .and_then(Value::as_table)
            .into_iter()
            .flat_map(Table::keys),
    );
    let returned = |entry: &EntryPoint| {
        Vec::from_iter(entry.returned.iter().map(|&at| outputs[at].as_str())).join(",")
    };
    let returned = Vec::from_iter(entries.iter().map(returned)).join(";");
    blake3::hash(format!("{}{returned}", canonical(&Value::Table(judged))).as_bytes())
}

/// Written here, since a library may change how it lays out TOML.
fn canonical(value: &Value) -> String {
    match value {
        Value::Table(table) => {
            let mut pairs = Vec::from_iter(
                table
                    .iter()
                    .map(|(key, value)| format!("{key}={}", canonical(value))),
            );
            pairs.sort();
            format!("{{{}}}", pairs.join(","))
        }
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(canonical)).join(",")
        ),
        Value::String(text) => format!("s{}:{}", text.trim().len(), text.trim()),
        Value::Integer(number) => format!("i{number}"),
        Value::Float(number) => format!("f{:x}", number.to_bits()),
        Value::Boolean(truth) => truth.to_string(),
        Value::Datetime(moment) => moment.to_string(),
    }
}
