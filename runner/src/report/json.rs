//! The JSON documents. Fields may be added; none is renamed or removed.

use serde_json::{Value, json};

use super::findings::Subject;
use crate::error::Error;
use crate::ledger::{Board, Row, Standings};
use crate::spec::{Case, CaseOutput, Task};
use crate::timing::Interval;

const FORMAT: u32 = 1;

/// The fields of `body`, after the format's version.
pub fn document(body: Value) -> String {
    format!("{:#}\n", merged(json!({ "format": FORMAT }), body))
}

pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

pub fn result(subject: &Subject) -> Value {
    let findings = subject
        .outcome
        .findings
        .iter()
        .map(|finding| merged(json!(finding), json!({ "repeat": subject.repeat(finding) })));
    // One call, as `check` times, shows no spread.
    let interval = Interval::of(&subject.outcome.samples)
        .filter(|_| subject.outcome.samples.concat().len() > 1);
    let who = json!({ "task": subject.task, "student": subject.student, "group": subject.group });
    merged(
        merged(who, json!(subject.outcome)),
        json!({ "interval": interval, "findings": findings.collect::<Value>() }),
    )
}

pub fn error(error: &Error) -> Value {
    let (file, line) = error
        .place
        .as_ref()
        .map(|place| (&place.path, place.line()))
        .unzip();
    json!({ "error": { "message": error.message, "help": error.help, "file": file, "line": line } })
}

pub fn task(task: &Task) -> Value {
    let entries = task.entries.iter().map(|entry| json!({ "file": entry.file, "language": entry.language, "form": entry.form, "signature": entry.signature.text }));
    json!({ "task": task.name, "title": task.title, "folder": task.folder, "entries": entries.collect::<Value>(), "ranked": task.ranked, "benchmark": task.bench.sizes })
}

pub fn task_in_full(task: &Task, call_limit: f64) -> Value {
    let case = |case: &Case| {
        let inputs = case.inputs.iter().map(|input| {
            (
                input.array.name.clone(),
                merged(
                    json!({ "type": input.array.element, "shape": input.array.shape }),
                    json!(input.values),
                ),
            )
        });
        let outputs = case
            .outputs
            .iter()
            .map(|CaseOutput { array, initial, .. }| {
                (
                    array.name.clone(),
                    json!({ "type": array.element, "shape": array.shape, "initial": initial }),
                )
            });
        json!({
            "case": case.label,
            "role": case.role,
            "sizes": case.sizes,
            "work": case.work,
            "launch": case.launch.as_ref().map(|launch| launch.geometry),
            "inputs": inputs.collect::<Value>(),
            "outputs": outputs.collect::<Value>(),
        })
    };
    let details = json!({
        "statement": task.statement,
        "formula": task.formula,
        "tolerance": task.tolerance,
        "own_tolerances": task.own_tolerances,
        "cases": task.all_cases().map(case).collect::<Value>(),
        "benchmarks": task.named_benchmarks.iter().map(case).collect::<Value>(),
        "limits": { "seconds": call_limit },
        "rules": task.rules,
        "hints": task.hints,
    });
    merged(self::task(task), details)
}

pub fn row(row: &Row) -> Value {
    json!({
        "student": row.entrant.name(),
        "group": row.entrant.group(),
        "verdict": row.verdict,
        "seconds": row.seconds,
        "interval": row.measured.as_ref().map(|measured| measured.interval),
        "rounds": row.measured.as_ref().map(|measured| measured.rounds),
        "rank": row.rank,
        "position": row.position,
        "score": row.score,
        "pending": row.pending,
        "late": row.late,
        "imported": row.imported.is_some(),
        "override": row.overridden,
    })
}

pub fn standings(standings: &Standings) -> Value {
    let board = |Board {
                     task,
                     hardware,
                     deadline,
                     ties,
                     maximum,
                     rows,
                     ..
                 }: &Board| {
        let rows: Value = rows.iter().map(row).collect();
        json!({ "task": task.name, "hardware": hardware, "deadline": deadline, "ties": ties, "maximum": maximum, "rows": rows })
    };
    let students = standings.totals.iter().flat_map(|(group, students)| {
        students.iter().map(move |(student, total)| {
            merged(json!({ "group": group, "student": student }), json!(total))
        })
    });
    json!({ "tasks": standings.boards.iter().map(board).collect::<Value>(), "students": students.collect::<Value>() })
}
