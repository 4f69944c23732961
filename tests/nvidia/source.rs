//! Which source file is quoted for a kernel.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::sample;
use crate::support::{assert_contains, json, testdata, warnings};

fn show_beside(name: &str, source: &str) -> Value {
    let folder = TempDir::new().unwrap();
    fs::copy(sample(name), folder.path().join("dump")).unwrap();
    fs::write(folder.path().join("faults.cu"), source).unwrap();
    json(&[&"show", &folder.path().join("dump")])
}

#[test]
fn a_file_is_known_by_its_size_unless_its_text_says_otherwise() {
    let compiled = fs::read_to_string(testdata("nvidia/src/faults.cu")).unwrap();
    let windows = format!("\u{feff}{}", compiled.replace('\n', "\r\n"));
    let longer = compiled.replace("base[index]", "base[index + 1]");
    let moved = format!("\n\n{}", &compiled[..compiled.len() - 2]);
    let unrelated = compiled.replace(|letter: char| letter.is_ascii_lowercase(), "x");
    for name in ["illegal-G", "illegal-lineinfo"] {
        for source in [&compiled, &windows] {
            assert_eq!(show_beside(name, source)["crash"]["source"]["lines"][1], "  return base[index];", "{name}");
        }
        for (source, why) in [(&longer, "it has 2752 bytes"), (&moved, "load_at"), (&unrelated, "load_at")] {
            let report = show_beside(name, source);
            assert_eq!(report["crash"]["source"], Value::Null, "{name}: {why}");
            assert_contains(&warnings(&report, "stale_source").concat(), why);
        }
    }
}
