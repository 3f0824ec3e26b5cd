//! `runner schema`: prints the JSON Schema of a spec.

use serde::Serialize;
use serde_json::Value;

use super::output::CommandOutput;
use crate::error::Result;
use crate::spec;

#[derive(Serialize)]
struct SchemaDocument {
    schema: Value,
}

/// As text the schema is printed alone, so that it can be saved for an editor.
pub fn run() -> Result<CommandOutput> {
    let schema = spec::schema();
    CommandOutput::new(format!("{schema:#}\n"), &SchemaDocument { schema })
}
