//! The JSON Schema of a spec, which is generated from the types in `keys`.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::keys;

/// The JSON Schema of a spec, for editors. docs/spec.schema.json is a copy of it.
pub fn schema() -> Value {
    // Taplo, which most editors use for TOML, reads this draft.
    let mut settings = SchemaSettings::draft07();
    let for_toml = RecursiveTransform(adapt_to_toml);
    settings.transforms.insert(0, Box::new(for_toml));

    let schema = settings
        .into_generator()
        .into_root_schema_for::<keys::Spec>();
    schema.to_value()
}

/// Takes out what describes Rust's types and has no meaning in TOML.
fn adapt_to_toml(schema: &mut Schema) {
    // A format such as `uint64` is unknown to validators.
    schema.remove("format");
    forbid_null(schema);
}

/// An `Option` allows null, which TOML does not have: an optional key is left out.
fn forbid_null(schema: &mut Schema) {
    if schema.get("default") == Some(&Value::Null) {
        schema.remove("default");
    }

    // A plain type becomes `"type": [TYPE, "null"]`.
    if let Some(Value::Array(types)) = schema.get("type")
        && let [only, null] = types.as_slice()
        && null == "null"
    {
        schema.insert("type".into(), only.clone());
    }

    // A type with a definition becomes `"anyOf": [{ "$ref": ... }, { "type": "null" }]`.
    if let Some(Value::Array(choices)) = schema.get("anyOf")
        && let [Value::Object(only), null] = choices.as_slice()
        && *null == json!({ "type": "null" })
    {
        let only = only.clone();
        schema.remove("anyOf");
        schema.ensure_object().extend(only);
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::{env, fs};

    use super::*;

    #[test]
    fn the_copy_in_docs_is_current() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/spec.schema.json");
        let generated = format!("{:#}\n", schema());
        if env::var_os("UPDATE_SCHEMA").is_some() {
            fs::write(&path, &generated).unwrap();
        }

        assert!(
            fs::read_to_string(&path).unwrap() == generated,
            "docs/spec.schema.json is out of date: run `UPDATE_SCHEMA=1 cargo test --lib schema`"
        );
    }

    #[test]
    fn no_key_may_be_null() {
        assert!(!schema().to_string().contains("\"null\""));
    }
}
