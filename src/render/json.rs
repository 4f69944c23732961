//! JSON, and the schemas of it in `docs/`.

use serde::Serialize;

use super::words::{acts, with_escapes};

/// JSON lets some characters through that a terminal acts on. Those are escaped too, which changes no value.
pub fn json(value: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("reports are plain data");
    with_escapes(text, |character| character > '~' && acts(character), |it| format!("\\u{:04x}", u32::from(it))) + "\n"
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::{env, fs};

    use schemars::generate::SchemaSettings;
    use schemars::transform::RecursiveTransform;
    use schemars::{JsonSchema, Schema};

    use crate::report::{PrintedList, PrintedValue, Report, ValueList};
    use crate::triage::Batch;

    fn schema<T: JsonSchema>() -> String {
        // Defaults are for reading old reports. Output has every field.
        let no_defaults = RecursiveTransform(|schema: &mut Schema| drop(schema.remove("default")));
        let settings = SchemaSettings::draft2020_12().for_serialize().with_transform(no_defaults);
        super::json(&settings.into_generator().into_root_schema_for::<T>())
    }

    #[test]
    fn the_published_schemas_are_current() {
        for (command, schema) in [
            ("show", schema::<Report>()),
            ("print", schema::<PrintedValue>()),
            ("print-list", schema::<PrintedList>()),
            ("vars", schema::<ValueList>()),
            ("batch", schema::<Batch>()),
        ] {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/{command}.schema.json"));
            if env::var_os("UPDATE_SCHEMAS").is_some() {
                fs::write(&path, &schema).unwrap();
            }
            let is_current = fs::read_to_string(&path).unwrap() == schema;
            assert!(is_current, "{} is stale; run `UPDATE_SCHEMAS=1 cargo test --lib schemas`", path.display());
        }
    }
}
