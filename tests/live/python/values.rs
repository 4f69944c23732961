//! Python's values, against `repr`.

use std::fs;

use super::{CUDACORE, VERSIONS, interpreter, only_dump, run, with_packages};
use crate::lab::tool;
use crate::programs::{build, frame_of, print, show};
use crate::support::{assert_contains, command, json, list, refusal, stdout, text_of, warnings};

const JOB: &str = "python_values.py";

#[test]
fn locals_are_as_repr_writes_them_in_every_version() {
    for version in VERSIONS {
        let lab = build("");
        let core = lab.crash(&format!("env HF_TOKEN=s3cr3t-variable {} {JOB}", interpreter(version)), "python.core");
        let report = show(&core, &[&"--locals"]);
        let variables = list(&frame_of(&report, "step")["variables"]);
        let value = |name: &str| variables.iter().find(|it| it["name"] == name).map(|it| it["value"].as_str().unwrap());
        let expected = fs::read_to_string(lab.path("repr.txt")).unwrap();
        assert_eq!(expected.lines().count(), 11);
        for (name, repr) in expected.lines().filter_map(|line| line.split_once('=')) {
            assert_eq!(value(name), Some(repr), "{name} in {version}");
        }
        let arguments = variables.iter().filter(|it| it["argument"] == true).map(|it| it["name"].as_str().unwrap());
        let mut arguments: Vec<_> = arguments.collect();
        arguments.sort_unstable();
        assert_eq!(arguments, ["count", "label", "rest"]);
        assert!(value("long").unwrap().ends_with("198, 199, ...]") && value("late").is_none());
        assert_eq!([value("ordered"), value("name")], [Some("OrderedDict({'a': 1})"), Some("Name('ann')")]);
        assert_eq!(value("closure"), Some("<function step.<locals>.closure>"));
        assert_eq!(value("space"), Some("SimpleNamespace(password='<masked>', user='ann')"));
        assert_eq!(value("settings"), Some("{'api_key': '<masked>', 'max_tokens': 9}"));
        assert_eq!(value("header"), Some("'Bearer <masked>'"));
    }
}

#[test]
fn print_follows_attributes_items_and_keys() {
    let lab = build("");
    let core = lab.crash(&format!("env HF_TOKEN=s3cr3t-variable /usr/bin/python3 {JOB}"), "python.core");
    for (expression, value) in [
        ("count", "5"),
        ("LIMIT", "77"),
        ("config.layers[-1]", "8"),
        ("point.y", "4"),
        ("long[999]", "999"),
        ("table['one'][0]", "1"),
        ("table[2]", "{3}"),
        ("space.password", "'s3cr3t-attribute'"),
    ] {
        assert_eq!(print(&core, expression, &[]), value);
    }
    let table = json(&[&"print", &core, &"table"]);
    let (first, item) = (&table["children"][0], &table["children"][0]["children"][0]);
    assert_eq!((first["key"].as_str(), item["key"].as_i64(), item["data"].as_i64()), (Some("one"), Some(0), Some(1)));
    for (expression, message) in [
        ("late", "`late` has no value"),
        ("absent", "no variable `absent`"),
        ("config.size", "`config` is a Config, and has no `.size`"),
        ("long[1000]", "`long` is a list, and has no `[1000]`"),
        ("count + 1", "cannot read ` + 1`"),
    ] {
        assert_contains(&refusal(&[&"print", &core, &expression]), message);
    }
}

#[test]
fn values_keep_their_types_without_the_interpreters_file() {
    let lab = build("cp /usr/bin/python3 python3.11");
    let core = lab.crash(&format!("env HF_TOKEN=x PYTHONHOME=/usr ./python3.11 {JOB}"), "python.core");
    lab.run("rm python3.11");
    assert_contains(
        &fs::read_to_string(lab.path("repr.txt")).unwrap(),
        &format!("numbers={}\n", print(&core, "numbers", &[])),
    );
}

#[test]
fn arrays_and_tensors_have_their_shape_type_device_and_address_in_a_snapshot() {
    let (lab, python) = (build(""), with_packages("python"));
    let address = || format!("{:#x}", lab.run("cat out").trim().parse::<u64>().unwrap());
    let dump = only_dump(&lab, &run(&lab, "", &format!("{python} library_bugs.py rows")));
    assert_eq!(
        print(&dump, "table", &[]),
        format!("ndarray(shape=(2, 3), dtype=float32, device=cpu, data={})", address())
    );

    let dump = only_dump(&lab, &run(&lab, "", &format!("{python} torch_bugs.py add worker")));
    assert_eq!(
        print(&dump, "weights", &[]),
        format!("Tensor(shape=(3, 3), dtype=bfloat16, device=cpu, data={})", address())
    );
    assert_contains(&print(&dump, "deep", &[]), "Tensor(shape=(1, 2, 1, 2, 1, 2), dtype=int64, device=cpu, data=0x");
    assert_contains(&print(&dump, "nowhere", &[]), "Tensor(shape=(5,), dtype=float32, device=meta");
    assert_contains(&print(&dump, "layer.weight", &[]), "Parameter(shape=(7, 2), dtype=float32");
    assert_contains(&stdout(&[&"show", &dump, &"--locals"]), "values = Tensor(shape=(4194304,), dtype=float32");

    // On another machine, the names of the types are missing with Python's and PyTorch's files.
    let (packages, dump) = (tool("torch"), dump.display());
    let hide = format!("mount -t tmpfs none {}", packages.display());
    let elsewhere = lab.run(&format!("unshare -Urm sh -ec '{hide}; {CUDACORE} print {dump} weights layer.training'"));
    assert_contains(&elsewhere, "weights = Tensor(shape=(3, 3), dtype=bfloat16");
    assert_contains(&elsewhere, "layer.training = True");
}

#[test]
fn subscripts_give_the_elements_that_tolist_does() {
    let lab = build("");
    let dump = only_dump(&lab, &run(&lab, "--full", &format!("{} tensor_elements.py", with_packages("python"))));
    let expected = lab.run("cat out");
    let (expressions, values): (Vec<_>, Vec<_>) = expected.lines().filter_map(|line| line.split_once(" = ")).unzip();
    assert_eq!(values.len(), 22);
    let mut print_all = command(&[&"print", &dump]);
    assert_eq!(text_of(&print_all.args(expressions).output().unwrap().stdout), expected);
    assert_eq!(print(&dump, "cube[...]", &[&"--max-elements", &"5"]), "[[[-12, -11, -10, -9], [-8, ...], ...], ...]");
    for (expression, message) in [
        ("cube[0][3]", "do not fit `cube[0]`, whose shape is [3, 4]"),
        ("cube[0, 0, 0, 0]", "do not fit `cube`"),
        ("cube[::2]", "cannot read `[::2]`"),
        ("cube.shape", "`cube` gives its shape"),
        ("swapped[0]", "no plain little-endian integers"),
        ("masked[1]", "is a masked"),
        ("square[0]", "is a masked"),
        ("negated[0]", "is a masked"),
        ("nowhere[1]", "has no storage"),
    ] {
        assert_contains(&refusal(&[&"print", &dump, &expression]), message);
    }

    let small = only_dump(&lab, &run(&lab, "", &format!("{} tensor_elements.py", with_packages("python"))));
    let absent = json(&[&"print", &small, &"long[8000000]"]);
    assert_eq!((absent["value"].as_str(), warnings(&absent, "light_dump").len()), (Some("<not in dump>"), 1));
}
