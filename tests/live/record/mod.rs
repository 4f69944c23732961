//! `run --record`, beside a stand-in for the CUDA driver that replays real dumps.

mod callers;
mod files;
mod graphs;
mod harmless;
mod launches;
mod lost;
mod memory;
mod missing;
mod namesakes;
mod python;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::lab::{Lab, tool};
use crate::programs::marked_line;
use crate::support::{list, repository, testdata, text_of, warnings};

const CUDACORE: &str = env!("CARGO_BIN_EXE_cudacore");
const SOURCES: &str = "tests/live/record/programs";
const LINKED: &str = "./libcuda.so.1";

/// The stand-in, its dumps, and each job in its plainest build.
static BUILT: LazyLock<Lab> = LazyLock::new(|| {
    let lab = Lab::kept("record");
    lab.run(&format!("cp '{0}'/*.[ch] '{0}'/*.py .", repository(SOURCES).display()));
    for (name, dump) in [("add", "freed"), ("tail", "tail")] {
        let dump = testdata(&format!("nvidia/{dump}-lineinfo-light.nvcudmp.zst"));
        lab.run(&format!("zstd -dc '{}' >{name}.dump", dump.display()));
    }
    compile(&lab, "libcuda.c -g0 -shared -fPIC -Wl,-Bsymbolic,-soname,libcuda.so.1 -o libcuda.so.1");
    compile(&lab, &format!("plugin.c -O2 -shared -fPIC {LINKED} -o plugin.so"));
    for job in ["memory", "launches", "graphs", "callers"] {
        compile(&lab, &format!("{job}.c {LINKED} -o {job}"));
    }
    lab
});

/// A job finds its mode with `dlsym`, hence `-rdynamic`.
#[track_caller]
fn compile(lab: &Lab, arguments: &str) {
    lab.run(&format!("gcc -g -rdynamic -I'{}' {arguments}", tool("cuda/targets/x86_64-linux/include").display()));
}

/// A lab of its own, with links to all that is built.
fn built() -> Lab {
    let lab = Lab::new();
    lab.run(&format!("ln -s '{}'/* .", BUILT.path("").display()));
    lab
}

struct Run {
    script: String,
    status: Option<i32>,
    stdout: String,
    stderr: String,
    batch: Value,
}

/// `launcher` stands before `cudacore`. A run that hangs is killed.
fn run_under(lab: &Lab, launcher: &str, options: &str, script: &str) -> Run {
    lab.run("rm -rf dumps report.json");
    let mut run = Command::new("timeout");
    run.args(["--signal=KILL", "200"]).args(launcher.split_whitespace()).arg(CUDACORE);
    run.args(["run", "--dump-dir", "dumps", "--output", "report.json"]).args(options.split_whitespace());
    run.args(["--", "sh", "-c", script]).env("LD_LIBRARY_PATH", BUILT.path("")).current_dir(lab.path(""));
    let output = run.output().unwrap();
    let report = fs::read(lab.path("report.json")).unwrap_or_else(|_| panic!("no report of `{script}`: {output:?}"));
    Run {
        script: script.to_owned(),
        status: output.status.code(),
        stdout: text_of(&output.stdout),
        stderr: text_of(&output.stderr),
        batch: serde_json::from_slice(&report).unwrap(),
    }
}

fn record(lab: &Lab, script: &str) -> Run {
    run_under(lab, "", "--record", script)
}

/// Runs a healthy script both ways, and returns what it prints in both.
#[track_caller]
fn same_output(lab: &Lab, launcher: &str, script: &str) -> String {
    let script = format!("exec 2>&1; set -e; {script}");
    let [without, with] = ["", "--record"].map(|options| run_under(lab, launcher, options, &script));
    assert_eq!(with.stdout, without.stdout, "`{script}`: {}", with.stderr);
    assert_eq!((with.status, list(&with.batch["groups"]).len()), (Some(0), 0), "`{script}`: {}", with.stdout);
    assert_eq!(files(lab, ""), Vec::<String>::new(), "`{script}`");
    with.stdout
}

/// A place as `function file:line`.
fn place(value: &Value) -> String {
    let file = Path::new(value["file"].as_str().unwrap_or("?")).file_name().unwrap_or_default();
    format!("{} {}:{}", value["function"].as_str().unwrap_or("?"), file.to_string_lossy(), value["line"])
}

/// The place whose line ends with `in FUNCTION`, or with `in FUNCTION: LABEL`.
#[track_caller]
fn marked(file: &str, mark: &str) -> String {
    let line = marked_line(repository(SOURCES).join(file).to_str().unwrap(), mark);
    format!("{} {file}:{line}", mark.split(':').next().unwrap())
}

/// The names in the dump folder that contain `part`.
fn files(lab: &Lab, part: &str) -> Vec<String> {
    lab.run("mkdir -p dumps; ls -A dumps").lines().filter(|name| name.contains(part)).map(str::to_owned).collect()
}

impl Run {
    /// The report of the only crash.
    #[track_caller]
    fn report(&self) -> &Value {
        assert_eq!(list(&self.batch["groups"]).len(), 1, "`{}`: {}", self.script, self.stderr);
        &self.batch["groups"][0]["example"]
    }

    #[track_caller]
    fn crash(&self) -> &Value {
        &self.report()["crash"]
    }

    #[track_caller]
    fn warns(&self, code: &str) -> bool {
        !warnings(self.report(), code).is_empty()
    }

    #[track_caller]
    fn context(&self) -> String {
        format!("`{}`: {:#}\n{:#}\n{}", self.script, self.crash(), self.report()["warnings"], self.stderr)
    }

    /// The marked line launched the kernel, and no other is offered.
    #[track_caller]
    fn assert_launch(&self, file: &str, mark: &str) {
        let (launch, context) = (&self.crash()["launch"], self.context());
        assert_eq!(place(launch), marked(file, mark), "{context}");
        assert!(matches!(launch["certainty"].as_str(), Some("proven" | "inferred")), "{context}");
        assert!(list(&launch["others"]).is_empty(), "{context}");
        for code in ["record_suggested", "not_recorded", "launch_not_recorded"] {
            assert!(!self.warns(code), "{context}");
        }
    }

    #[track_caller]
    fn assert_no_launch_fits(&self) {
        assert!(self.crash()["launch"].is_null() && self.warns("launch_not_recorded"), "{}", self.context());
    }

    /// The launch's frames have these places in a row.
    #[track_caller]
    fn assert_stack(&self, places: &[String]) {
        let frames: Vec<_> = list(&self.crash()["launch"]["frames"]).iter().map(place).collect();
        assert!(frames.windows(places.len()).any(|it| it == places), "`{}`: no {places:?} in {frames:#?}", self.script);
    }

    /// The fault is in memory that the marked lines allocated and freed.
    #[track_caller]
    fn assert_freed(&self, file: &str, allocated: &str, freed: &str) {
        let (crash, context) = (self.crash(), self.context());
        let allocation = &crash["allocation"];
        assert_eq!(crash["why"]["code"], "freed", "{context}");
        assert_eq!(allocation["start"], "0x7f44e6000000", "{context}");
        assert_eq!(allocation["size"], 32 << 20, "{context}");
        assert_eq!(place(&allocation["allocated"]), marked(file, allocated), "{context}");
        assert_eq!(place(&allocation["freed"]), marked(file, freed), "{context}");
    }
}
