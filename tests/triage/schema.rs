//! Real output against the schemas in `docs/`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{self, list, repository, testdata};

/// The first place where `value` breaks `schema`. A field that the schema lacks counts, and so does a keyword not known here.
fn fault(root: &Value, schema: &Value, value: &Value, at: &str) -> Option<String> {
    schema.as_object().unwrap().iter().find_map(|(keyword, rule)| {
        let has_type = |name: &Value| match name.as_str().unwrap() {
            "object" => value.is_object(),
            "array" => value.is_array(),
            "string" => value.is_string(),
            "boolean" => value.is_boolean(),
            "integer" => value.is_u64(),
            name => name == "null" && value.is_null(),
        };
        let holds = match keyword.as_str() {
            "$schema" | "$defs" | "title" | "description" | "format" => true,
            "$ref" => return fault(root, root.pointer(&rule.as_str().unwrap()[1..]).unwrap(), value, at),
            "type" => rule.as_array().map_or_else(|| has_type(rule), |names| names.iter().any(has_type)),
            "const" => rule == value,
            "enum" => list(rule).contains(value),
            "minimum" => value.as_u64().is_none_or(|number| Some(number) >= rule.as_u64()),
            "minItems" => value.as_array().is_none_or(|items| Some(items.len() as u64) >= rule.as_u64()),
            "maxItems" => value.as_array().is_none_or(|items| Some(items.len() as u64) <= rule.as_u64()),
            "required" => list(rule).iter().all(|name| value.get(name.as_str().unwrap()).is_some()),
            "anyOf" | "oneOf" => list(rule).iter().any(|choice| fault(root, choice, value, at).is_none()),
            "items" => return value.as_array()?.iter().find_map(|item| fault(root, rule, item, &format!("{at}[]"))),
            "properties" => {
                return value.as_object()?.iter().find_map(|(name, field)| match rule.get(name) {
                    Some(rule) => fault(root, rule, field, &format!("{at}.{name}")),
                    None => Some(format!("{at}.{name}: not in the schema")),
                });
            }
            _ => panic!("this checker does not know `{keyword}`"),
        };
        (!holds).then(|| format!("{at}: {keyword}"))
    })
}

fn check(name: &str, value: &Value) -> Option<String> {
    let schema = serde_json::from_slice(&fs::read(repository(&format!("docs/{name}.schema.json"))).unwrap()).unwrap();
    fault(&schema, &schema, value, "")
}

#[test]
fn every_commands_json_conforms() {
    let solver = testdata("host/solver.core.zst");
    assert_eq!(check("show", &support::json(&[&"show", &solver, &"--locals", &"--registers"])), None);
    assert_eq!(check("vars", &support::json(&[&"vars", &solver])), None);
    assert_eq!(check("print", &support::json(&[&"print", &solver, &"value"])), None);
    assert_eq!(check("batch", &support::json(&[&"batch", &testdata("host"), &testdata("nvidia")])), None);
}

#[test]
fn the_checker_finds_faults() {
    let mut report = support::json(&[&"show", &testdata("host/segv.core.zst")]);
    report["threads"][0]["frames"][0]["trust"] = json!("hearsay");
    assert_eq!(check("show", &report).unwrap(), ".threads[].frames[].trust: oneOf");
    assert_eq!(check("batch", &json!({"schema": 1})).unwrap(), ": required");
}
