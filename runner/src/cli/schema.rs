use serde_json::{Value, json};

use super::Printed;
use crate::error::{IoContext, Result};
use crate::spec::SCHEMA;

pub fn run() -> Result<Printed> {
    let schema: Value = serde_json::from_str(SCHEMA).or_cannot("read the schema")?;
    Ok(Printed::new(SCHEMA.into(), json!({ "schema": schema })))
}
