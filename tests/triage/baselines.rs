//! What makes a crash known or new.

use serde_json::{Value, json};

use crate::Folder;
use crate::support::{assert_contains, list, testdata};

fn statuses(batch: &Value) -> Vec<&str> {
    list(&batch["groups"]).iter().map(|group| group["status"].as_str().unwrap()).collect()
}

#[test]
fn several_baselines_are_joined() {
    let folder = Folder::new();
    for name in ["segv", "abort"] {
        folder.copy(&format!("host/{name}.core.zst"), &format!("dumps/{name}"));
        folder.write(name, folder.batch(&[&format!("dumps/{name}")]).to_string());
    }
    assert_eq!(statuses(&folder.batch(&["dumps", "--baseline", "segv"])), ["new", "known"]);
    let both = folder.batch(&["dumps", "--baseline", "segv", "--baseline", "abort"]);
    assert_eq!(statuses(&both), ["known", "known"]);
    assert_eq!([&both["baseline"], &both["baselines"]], [&json!("segv"), &json!(["segv", "abort"])]);
}

#[test]
fn a_missing_baseline_says_how_to_start_one() {
    let folder = Folder::new();
    let (status, _, errors) = folder.run(&["batch", ".", "--baseline", "known.json"]);
    assert_eq!(status, 2);
    let advice = errors.split('`').nth(5).unwrap().replace("FILE", "known");
    assert_eq!(folder.run(&Vec::from_iter(advice.split(' ').skip(1))).0, 0);
    assert_eq!(folder.run(&["batch", ".", "--baseline", "known.json", "--fail-on", "new"]).0, 0);
}

#[test]
fn a_crash_that_is_new_only_for_lack_of_its_program_says_so() {
    let folder = Folder::new();
    for name in ["segv", "abort", "overflow"] {
        folder.copy(&format!("host/{name}.core.zst"), &format!("dumps/{name}"));
    }
    let bare = |args: &[&str]| folder.run(&[&["batch"], args].concat()).1;
    let reasons = |batch: Value| Vec::from_iter(list(&batch["groups"]).iter().map(|it| it["new_because"].clone()));
    let bare_reasons =
        |args: &[&str]| reasons(serde_json::from_str(&bare(&[args, &["--format", "json"]].concat())).unwrap());
    for dump in ["dumps/segv", "dumps/abort"] {
        folder.write("full.json", folder.batch(&[dump]).to_string());
        assert_eq!(bare_reasons(&[dump, "--baseline", "full.json"]), ["debug_files_missing"], "{dump}");
        assert_contains(&bare(&[dump, "--baseline", "full.json"]), "new only because its debug files are missing");
        // It is another bug of the same build.
        assert_eq!(bare_reasons(&["dumps/overflow", "--baseline", "full.json"]), [Value::Null], "{dump}");

        folder.write("bare.json", bare(&[dump, "--format", "json"]));
        assert_eq!(reasons(folder.batch(&[dump, "--baseline", "bare.json"])), ["baseline_lacked_debug_files"]);
    }

    let mut rebuilt = crate::support::json(&[&"show", &testdata("host/segv.core.zst")]);
    rebuilt["modules"].as_array_mut().unwrap().iter_mut().for_each(|image| image["build_id"] = json!("00"));
    folder.write("rebuilt.json", rebuilt.to_string());
    assert_eq!(bare_reasons(&["dumps/segv", "--baseline", "rebuilt.json"]), ["perhaps_debug_files_missing"]);
}

/// Release 0.1 took the frames of PyTorch and of tcmalloc for the program's own.
#[test]
fn a_stored_crash_that_was_blamed_on_a_library_is_signed_anew() {
    for (function, module) in [("at::native::add_kernel", "libtorch_cpu.so"), ("tc_free", "libtcmalloc.so.4")] {
        let (folder, mut stored) = (Folder::new(), crate::support::json(&[&"show", &testdata("host/segv.core.zst")]));
        let frames = stored["threads"][0]["frames"].as_array_mut().unwrap();
        let mut library = frames[0].clone();
        (library["function"], library["module"], library["file"]) = (json!(function), json!(module), Value::Null);
        frames.insert(0, library);
        (stored["crash"]["location"]["function"], stored["crash"]["signature"]) = (json!(function), json!(""));
        folder.write("stored.json", stored.to_string());
        folder.copy("host/segv.core.zst", "core");
        assert_eq!(list(&folder.batch(&["core", "stored.json"])["groups"]).len(), 2);
        assert_eq!(statuses(&folder.batch(&["core", "--baseline", "stored.json"])), ["known"]);
    }
}
