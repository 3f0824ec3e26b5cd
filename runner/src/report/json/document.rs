//! What every JSON document has, and the one for an error.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::{Error, IoContext, Result};

/// The version of the JSON output's format.
const FORMAT: u32 = 1;

/// Turns one of the JSON output's types into a JSON value.
pub fn to_value(body: &impl Serialize) -> Result<Value> {
    serde_json::to_value(body).or_cannot("make the JSON")
}

/// The text of a whole document: the format's version, and then the fields of `body`.
pub fn versioned(body: Value) -> String {
    let mut fields = Map::new();
    fields.insert("format".into(), FORMAT.into());
    if let Value::Object(body) = body {
        fields.extend(body);
    }
    format!("{:#}\n", Value::Object(fields))
}

/// The document that a command prints when an error stops it.
#[derive(Serialize)]
pub struct ErrorDocument<'a> {
    error: ErrorJson<'a>,
}

#[derive(Serialize)]
struct ErrorJson<'a> {
    message: &'a str,
    help: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<&'a str>,
}

impl<'a> From<&'a Error> for ErrorDocument<'a> {
    fn from(error: &'a Error) -> Self {
        let place = error.place.as_deref();
        let error = ErrorJson {
            message: &error.message,
            help: error.help.as_deref(),
            file: place.map(|place| place.path.as_str()),
            line: place.map(|place| place.line()),
            log: error.log.as_deref(),
        };
        Self { error }
    }
}
