//! `print` takes a name as the compiler does, and `vars` gives paths that it takes rightly.

use std::fs;

use crate::lab::Lab;
use crate::programs::{build, own_frames, print, show};
use crate::support::{assert_contains, json, list, refusal, warnings};

pub fn build_names(compiler: &str) -> Lab {
    build(&format!(
        "{compiler} -g -std=c++17 -w -shared -fPIC names_library.cpp -o libnames.so
        {compiler} -g -std=c++17 -w -no-pie -fno-pic -rdynamic names.cpp names_other.cpp -o names -L. -lnames -Wl,-rpath,$PWD"
    ))
}

fn check_names(compiler: &str) {
    let lab = build_names(compiler);
    let core = lab.crash("./names", "names.core");
    let calls = own_frames(&show(&core, &[])).len();
    let seen = fs::read_to_string(lab.path("seen")).unwrap();
    assert!(seen.lines().count() > 30, "{seen}");
    let differences = seen.lines().filter_map(|line| {
        let [level, expression, value] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let frame = (calls - 1 - level.parse::<usize>().unwrap()).to_string();
        let printed = print(&core, expression, &[&"--frame", &frame]);
        (printed != value.replace("31", "Counted::shade")).then(|| format!("{line}, not {printed}"))
    });
    assert_eq!(differences.collect::<Vec<_>>(), [""; 0], "{compiler}");
    for (name, doubt) in [("later", "may not be set yet"), ("both", ""), ("id", "")] {
        let doubts = warnings(&json(&[&"print", &core, &name]), "doubtful_name").concat();
        assert!(doubts.ends_with(doubt) && doubts.is_empty() == doubt.is_empty(), "{compiler}: {name}: {doubts}");
    }
    assert_contains(&refusal(&[&"print", &core, &"both.x"]), "ambiguous; write one of Left::x, Right::x");
    let unseen = refusal(&[&"print", &core, &"file_own", &"--frame", &"1"]);
    assert_contains(&unseen, "write one of 'names.cpp'::file_own, 'names_other.cpp'::file_own");
}

#[test]
fn gcc_names() {
    ["g++", "g++ -gdwarf-4 -fdebug-types-section -mtls-dialect=gnu2", "g++ -flto -ftls-model=initial-exec"]
        .into_iter()
        .for_each(check_names);
}

#[test]
fn clang_names() {
    ["clang++-22", "clang++-22 -gdwarf-4", "clang++-22 -gsplit-dwarf -fdebug-types-section"]
        .into_iter()
        .for_each(check_names);
}

#[test]
fn what_the_innermost_frame_sees_comes_before_a_callers_locals() {
    for compiler in ["g++", "clang++-22"] {
        let lab =
            build(&format!("echo 'int shared = 3;' > shared.cpp; {compiler} -g -w lookup.cpp shared.cpp -o lookup"));
        let core = lab.crash("./lookup", "lookup.core");
        for (name, value, doubt) in [
            ("total", "1", ""),
            ("own", "2", ""),
            ("shared", "3", "which `--frame 2` prints"),
            ("rate", "4", ""),
            ("later", "15", ""),
            ("mine", "16", ""),
        ] {
            let printed = json(&[&"print", &core, &name]);
            let doubts = warnings(&printed, "doubtful_name").concat();
            assert_eq!(printed["value"], value, "{compiler}: {name}");
            assert!(doubts.ends_with(doubt) && doubts.is_empty() == doubt.is_empty(), "{compiler}: {name}: {doubts}");
        }
        let doubts =
            |name: &str, frame: &str| warnings(&json(&[&"print", &core, &name, &"--frame", &frame]), "doubtful_name");
        assert_contains(&doubts("count", "1").concat(), "`::count`");
        // Only clang tells that the `using` comes after the call.
        match compiler {
            "g++" => assert_contains(&doubts("limit", "2").concat(), "`::limit`"),
            _ => assert_eq!((print(&core, "limit", &[&"--frame", &"2"]), doubts("limit", "2")), ("10".into(), vec![])),
        }
    }
}

fn check_paths(compiler: &str) {
    let lab = build(&format!("{compiler} -g -std=c++17 -w paths.cpp paths_other.cpp -o paths"));
    let core = lab.crash("./paths", "paths.core");
    let found = json(&[&"vars", &core]);
    let mut handles = Vec::new();
    for row in list(&found["values"]) {
        let (path, value) = (row["path"].as_str().unwrap(), row["value"].as_str().unwrap());
        let printed = match row["frame"].as_u64() {
            Some(frame) => json(&[&"print", &core, &path, &"--frame", &frame.to_string()]),
            None => json(&[&"print", &core, &path]),
        };
        assert_eq!(printed["value"], value, "{compiler}: {path}");
        let digits = value.split("0x").nth(1).unwrap().split([']', '}']).next().unwrap();
        handles.push(u32::from_str_radix(digits, 16).unwrap());
    }
    handles.sort_unstable();
    assert_eq!(handles, (0x10..=0x1a).chain(0x20..=0x38).collect::<Vec<_>>(), "{compiler}: {found:#}");
    for (expression, handle) in [("lettered['a']", "0x2b"), ("repeated[1#2]", "0x2a"), ("hashed[0x7]", "0x2c")] {
        assert_contains(&print(&core, expression, &[]), handle);
    }
}

#[test]
fn gcc_paths() {
    ["g++", "g++ -D_GLIBCXX_DEBUG"].into_iter().for_each(check_paths);
}

#[test]
fn clang_paths() {
    ["clang++-22", "clang++-22 -stdlib=libc++"].into_iter().for_each(check_paths);
}

#[test]
fn an_openmp_region_is_named_and_signed_as_its_function() {
    let lab = Lab::new();
    let body = "for (int i = 0; i < 2; i++) p[i] = i;";
    lab.write(
        "work.cpp",
        format!("int* volatile p;\nvoid work() {{\n#pragma omp parallel for\n{body}\n}}\nint main() {{ work(); }}"),
    );
    let [serial, parallel] = [("serial", ""), ("parallel", "-fopenmp")].map(|(name, flag)| {
        lab.run(&format!("g++ -g {flag} work.cpp -o {name}"));
        show(&lab.crash(&format!("./{name}"), &format!("{name}.core")), &[])
    });
    assert_eq!(parallel["crash"]["location"]["function"], "work");
    assert_eq!(parallel["crash"]["signature"], serial["crash"]["signature"]);
}
