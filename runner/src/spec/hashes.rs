//! Hashes of the parts of a spec that can change a verdict or a time.
//!
//! The ledger stores them to tell which results still stand, so the way they are made must never
//! change. A new key counts unless it is listed here.

use toml::{Table, Value};

use super::entries::EntryPoint;

/// No verdict or time depends on these keys, so editing them regrades nobody.
const UNJUDGED_KEYS: [&str; 8] = [
    "title",
    "statement",
    "hints",
    "example",
    "lesson",
    "folder",
    "withheld_points",
    "lint",
];
/// The same goes for these keys of `[bench]`.
const UNJUDGED_BENCH_KEYS: [&str; 3] = ["bytes", "flops", POINTS];
/// And for this key of `[[cases]]` and `[[benchmarks]]`, since scores are derived from results.
const POINTS: &str = "points";
/// And for these keys of an `[[entry]]`.
const UNJUDGED_ENTRY_KEYS: [&str; 1] = ["starter"];
/// Only the hash as written has these keys. The course adds the limits that apply to either hash,
/// wherever they are stated.
const KEYS_ONLY_AS_WRITTEN: [&str; 2] = ["format", "limits"];

/// The two hashes of one spec.
pub struct SpecHashes {
    /// This ignores the order of keys, but for that of the outputs that an entry point returns.
    pub in_any_order: blake3::Hash,
    /// This follows the order of all keys. Older records bear it.
    pub as_written: blake3::Hash,
}

impl SpecHashes {
    /// Hashes a valid spec, whose entry points are `entries`. `files` stands for the contents of
    /// the files that it names, and is empty if there are none.
    pub fn of(mut spec: Table, entries: &[EntryPoint], files: &str) -> Self {
        remove_keys(&mut spec, &UNJUDGED_KEYS);
        if let Some(Value::Table(bench)) = spec.get_mut("bench") {
            remove_keys(bench, &UNJUDGED_BENCH_KEYS);
        }
        remove_ungraded_benchmarks(&mut spec);
        remove_keys_of_each(&mut spec, "entry", &UNJUDGED_ENTRY_KEYS);
        remove_keys_of_each(&mut spec, "cases", &[POINTS]);
        remove_keys_of_each(&mut spec, "benchmarks", &[POINTS]);
        let as_written = blake3::hash((spec.to_string() + files).as_bytes());

        remove_keys(&mut spec, &KEYS_ONLY_AS_WRITTEN);
        sort_rules(&mut spec);
        let returned = returned_outputs(&spec, entries);
        let text = canonical_text(&Value::Table(spec)) + &returned + files;
        Self {
            in_any_order: blake3::hash(text.as_bytes()),
            as_written,
        }
    }
}

fn remove_keys(table: &mut Table, keys: &[&str]) {
    table.retain(|key, _| !keys.contains(&key));
}

/// Removes `keys` from each table of the spec's array with this name.
fn remove_keys_of_each(spec: &mut Table, array: &str, keys: &[&str]) {
    if let Some(Value::Array(tables)) = spec.get_mut(array) {
        for table in tables.iter_mut().filter_map(Value::as_table_mut) {
            remove_keys(table, keys);
        }
    }
}

/// Only `runner bench` runs the `[[benchmarks]]` that earn no points.
fn remove_ungraded_benchmarks(spec: &mut Table) {
    let Some(Value::Array(benchmarks)) = spec.get_mut("benchmarks") else {
        return;
    };
    benchmarks.retain(|benchmark| benchmark.get(POINTS).is_some());
    if benchmarks.is_empty() {
        remove_keys(spec, &["benchmarks"]);
    }
}

fn sort_rules(spec: &mut Table) {
    let Some(Value::Table(rules)) = spec.get_mut("rules") else {
        return;
    };
    for (_, list) in rules.iter_mut() {
        if let Value::Array(list) = list {
            list.sort_by_key(canonical_text);
        }
    }
}

/// The names of the outputs that each entry point returns, in their order, as in `y,sum;y`.
fn returned_outputs(spec: &Table, entries: &[EntryPoint]) -> String {
    let mut outputs: Vec<&str> = Vec::new();
    if let Some(Value::Table(table)) = spec.get("outputs") {
        outputs.extend(table.keys().map(String::as_str));
    }

    let mut lists = Vec::new();
    for entry in entries {
        let names: Vec<&str> = entry
            .returned
            .iter()
            .map(|&number| outputs[number])
            .collect();
        lists.push(names.join(","));
    }
    lists.join(";")
}

/// A text for `value` that does not depend on the order of its keys. It is written out here, since
/// a library may change how it lays out TOML.
fn canonical_text(value: &Value) -> String {
    match value {
        Value::Table(table) => {
            let mut pairs: Vec<String> = table
                .iter()
                .map(|(key, value)| format!("{key}={}", canonical_text(value)))
                .collect();
            pairs.sort();
            format!("{{{}}}", pairs.join(","))
        }
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(canonical_text).collect();
            format!("[{}]", items.join(","))
        }
        Value::String(text) => {
            let text = text.trim();
            format!("s{}:{text}", text.len())
        }
        Value::Integer(number) => format!("i{number}"),
        Value::Float(number) => format!("f{:x}", number.to_bits()),
        Value::Boolean(truth) => truth.to_string(),
        Value::Datetime(moment) => moment.to_string(),
    }
}
