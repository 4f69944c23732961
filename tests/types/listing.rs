//! The search for CUDA values, in `vars` and `show`.

use serde_json::Value;

use crate::core;
use crate::expectations::{CCCL_3_5, pairs};
use crate::support::{Args, json, list, stdout, warnings};

fn vars(name: &str, flags: &Args<'_>) -> Value {
    json(&[&[&"vars" as _, &core(name) as _], flags].concat())
}

fn field<'a>(row: &'a Value, name: &str) -> &'a str {
    row[name].as_str().unwrap()
}

fn paths(listing: &Value) -> Vec<&str> {
    list(&listing["values"]).iter().map(|row| field(row, "path")).collect()
}

#[test]
fn every_event_is_found_and_nothing_else() {
    let listing = vars("search", &[&"--type", &"event_ref"]);
    let row = |row: &Value| (field(row, "path").to_owned(), field(row, "value").to_owned());
    let mut listed: Vec<_> = list(&listing["values"]).iter().map(row).collect();
    let event = |(path, handle)| (path, format!("cuda::event_ref = {{handle = {handle}}}"));
    let mut expected: Vec<_> = pairs("search.cpp", "found", CCCL_3_5).into_iter().map(event).collect();
    listed.sort();
    expected.sort();
    assert_eq!(listed, expected);
    assert_eq!(warnings(&listing, "limit_reached"), [""; 0]);
}

#[test]
fn each_value_names_its_thread_and_frame() {
    let listing = vars("search", &[]);
    let place = |handle: &str| {
        let row = list(&listing["values"]).iter().find(|row| field(row, "value").contains(handle)).unwrap();
        (row["thread"].as_str(), row["frame"].as_u64())
    };
    let (main, worker) = (place("0x401").0, place("0x501").0);
    assert!(main.is_some() && worker.is_some() && main != worker);
    assert_eq!([place("0x401"), place("0x301")], [(main, Some(0)), (main, Some(1))]);
    assert_eq!([place("0x201"), place("0x202"), place("0x101")], [(main, None), (worker, None), (None, None)]);
    assert_eq!(paths(&vars("search", &[&"--thread", &worker.unwrap()])), ["awaited", "last_seen"]);
}

#[test]
fn print_gives_the_same_value_for_every_listed_path() {
    for name in ["search", "handles", "pointers"] {
        let listing = vars(name, &[]);
        assert!(paths(&listing).len() > 20);
        for row in list(&listing["values"]) {
            let mut words = vec!["print".into(), core(name).into_os_string(), field(row, "path").into()];
            words.extend(row["thread"].as_str().map(|thread| format!("--thread={thread}").into()));
            words.extend(row["frame"].as_u64().map(|frame| format!("--frame={frame}").into()));
            let printed = json(&words.iter().map(|word| word as _).collect::<Vec<_>>());
            assert_eq!((&printed["value"], &printed["type"]), (&row["value"], &row["type"]), "{row}");
        }
    }
}

#[test]
fn the_type_filter_sees_through_typedefs() {
    assert_eq!(paths(&vars("search", &[&"--type", &"span"])), ["view"]);
    assert_eq!(paths(&vars("pointers", &[&"--type", &"cudaError"])), ["status", "driver_status"]);
    assert!(paths(&vars("handles", &[&"--type", &"cuda::event_ref"])).contains(&"borrowed"));
    assert_eq!(paths(&vars("search", &[&"--type", &"mdspan"])), [""; 0]);
}

#[test]
fn raw_handles_are_listed_and_lookalikes_are_not() {
    let (pointers, handles) = (vars("pointers", &[]), vars("handles", &[]));
    for path in ["stream", "streams[2]", "event", "hip_stream", "hip_event", "status"] {
        assert!(paths(&pointers).contains(&path), "{path}");
    }
    let is_lookalike = |path: &&str| ["lookalike", "neighbour"].contains(path);
    assert_eq!([paths(&pointers), paths(&handles)].concat().into_iter().find(is_lookalike), None);
}

#[test]
fn an_array_of_numbers_is_one_value() {
    let listing = vars("wrappers", &[]);
    assert_eq!(paths(&listing).into_iter().filter(|path| path.starts_with("halves")).collect::<Vec<_>>(), ["halves"]);
}

#[test]
fn a_search_says_when_it_was_cut_short_and_only_then() {
    let listing = vars("search", &[&"--max-elements", &"1"]);
    assert!(paths(&listing).contains(&"work.inputs[0]") && !paths(&listing).contains(&"work.inputs[1]"));
    assert!(paths(&listing).contains(&r#"work.by_name["load"].done"#), "a key is never shortened");
    assert_eq!(warnings(&listing, "limit_reached").len(), 1);
    // `bottomless` has no end, but its type can hold no CUDA value.
    assert_eq!(warnings(&vars("garbage", &[]), "limit_reached"), [""; 0]);
}

#[test]
fn show_lists_each_value_of_the_blamed_thread_once() {
    let text = stdout(&[&"show", &core("search"), &"--locals"]);
    let table = text.split_once("\nCUDA values\n").unwrap().1;
    for handle in ["0x401", "0x402", "0x403", "0x404", "0x301", "0x30e"] {
        assert_eq!(table.matches(handle).count(), 1, "{handle} in:\n{table}");
    }
    assert!(!table.contains("0x501"), "{table}");
}
