//! The GitHub Action's script, started as `action.yml` tells a runner to start it.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::lab::{Lab, tool};
use crate::programs::build;
use crate::support::{assert_contains, repository, testdata, text_of};

fn read(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

/// The lines that are indented under `key`.
fn under<'a>(yaml: &'a str, key: &str) -> Vec<&'a str> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    yaml.lines().skip_while(|line| *line != key).skip(1).take_while(|line| depth(line) > depth(key)).collect()
}

/// Each entry of a top-level section, with its `field` or else nothing.
fn declared(section: &str, field: &str) -> BTreeMap<String, String> {
    let (action, field) = (read("action.yml"), format!("    {field}: "));
    let section = under(&action, section).join("\n");
    let keys = section.lines().filter(|line| !line.starts_with("    "));
    keys.map(|key| {
        let value = under(&section, key).into_iter().find_map(|line| line.strip_prefix(&field));
        (key.trim_matches([' ', ':']).to_owned(), value.unwrap_or_default().trim_matches('"').to_owned())
    })
    .collect()
}

/// The `NAME` of `${{ PREFIXNAME }}`.
#[track_caller]
fn named<'a>(expression: &'a str, prefix: &str) -> &'a str {
    expression.strip_prefix("${{ ").and_then(|rest| rest.strip_prefix(prefix)?.strip_suffix(" }}")).expect(expression)
}

#[derive(Debug)]
struct Step {
    status: i32,
    log: String,
    summary: String,
    outputs: BTreeMap<String, String>,
    /// The names of the files in each artifact.
    uploads: Vec<String>,
}

impl Step {
    /// The status, and the outputs that count crashes and new groups.
    #[track_caller]
    fn assert_is(&self, status: i32, crashes: u32, new: u32) {
        let outputs = ["status", "crashes", "new-groups"].map(|name| self.outputs[name].as_str()).join(" ");
        assert_eq!((self.status, outputs), (status, format!("{status} {crashes} {new}")), "{}", self.log);
        assert_eq!(self.uploads[0], "crashes.html\ncrashes.json\ncrashes.md\ncrashes.txt\ncrashes.xml\n");
    }
}

fn step(lab: &Lab, with: &[(&str, &str)]) -> Step {
    let (action, mut inputs) = (read("action.yml"), declared("inputs:", "default"));
    for (name, value) in with {
        *inputs.get_mut(*name).expect(name) = (*value).to_owned();
    }
    let values = |key: &'static str| action.lines().filter_map(move |line| line.strip_prefix(key));
    let input = |expression: &str| &inputs[named(expression, "inputs.")];

    let mut bash = Command::new("bash");
    bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", values("      run: ").next().unwrap()]);
    bash.current_dir(lab.path(input(values("      working-directory: ").next().unwrap())));
    for (name, expression) in under(&action, "      env:").iter().map(|line| line.trim().split_once(": ").unwrap()) {
        bash.env(name, input(expression));
    }
    for name in ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH"] {
        bash.env(name, lab.write(&format!("runner temp/{name}"), ""));
    }
    let ours = Path::new(env!("CARGO_BIN_EXE_cudacore")).parent().unwrap().display();
    bash.env("PATH", format!("{ours}:{}", env::var("PATH").unwrap()));
    bash.env("RUNNER_TEMP", lab.path("runner temp")).env("GITHUB_ACTION_PATH", repository(""));
    let output = bash.output().unwrap();

    let written = lab.run("cat 'runner temp/GITHUB_OUTPUT'");
    let written: BTreeMap<_, _> = written.lines().map(|line| line.split_once('=').unwrap()).collect();
    let value = |expression: &str| written.get(named(expression, "steps.cudacore.outputs.")).copied();
    // After a failure, a runner skips each step that does not say `always()`.
    let uploads = values("    - if: ").zip(values("        path: "));
    let uploads = uploads.filter(|(condition, _)| output.status.success() || condition.starts_with("always() && "));
    let uploads = uploads.filter_map(|(_, path)| value(path)).map(|path| lab.run(&format!("ls '{path}'"))).collect();
    Step {
        status: output.status.code().unwrap(),
        log: text_of(&[output.stdout, output.stderr].concat()),
        summary: lab.run("cat 'runner temp/GITHUB_STEP_SUMMARY'"),
        outputs: declared("outputs:", "value")
            .into_iter()
            .map(|(name, expression)| (name, value(&expression).unwrap_or_default().to_owned()))
            .collect(),
        uploads,
    }
}

fn checkout() -> Lab {
    build("gcc -g two_bugs.c -o app")
}

#[test]
fn a_job_that_does_not_crash_keeps_its_status() {
    let lab = checkout();
    step(&lab, &[("run", "./app none")]).assert_is(0, 0, 0);
    let failed = step(&lab, &[("run", "echo \"it's $((6 * 7))\"\n(exit 7) | cat\ntouch went-on")]);
    failed.assert_is(7, 0, 0);
    assert_contains(&failed.log, "it's 42");
    assert!(!lab.path("went-on").exists());
}

#[test]
fn a_crash_is_summarised_and_its_dump_is_uploaded_only_on_request() {
    let lab = checkout();
    let crashed = step(&lab, &[("run", "./app first")]);
    crashed.assert_is(139, 1, 1);
    assert_contains(&crashed.summary, "update at two_bugs.c:4");
    assert_contains(&crashed.log, "SIGSEGV in update at two_bugs.c:4");
    assert_eq!(crashed.uploads.len(), 1);

    lab.run("mkdir build");
    let with =
        [("run", "../app first"), ("working-directory", "build"), ("dump-dir", "kept"), ("upload-dumps", "true")];
    let crashed = step(&lab, &with);
    assert_eq!(Path::new(&crashed.outputs["dump-dir"]), lab.path("build/kept").canonicalize().unwrap());
    assert_contains(&crashed.uploads[1], ".core");
}

#[test]
fn only_a_new_crash_fails_the_gate() {
    let lab = checkout();
    let gate = |run: &str, pass_known: &str| {
        step(&lab, &[("run", run), ("baseline", "first bug.json\nsecond.json\n"), ("pass-known", pass_known)])
    };
    let keep = |step: &Step, name: &str| lab.run(&format!("cp '{}/crashes.json' '{name}'", step.outputs["report-dir"]));
    let first_day = gate("./app first", "true");
    first_day.assert_is(139, 1, 1);
    assert_contains(&first_day.log, "::warning title=cudacore::the baseline first bug.json does not exist");

    keep(&first_day, "first bug.json");
    gate("./app first", "true").assert_is(0, 1, 0);
    gate("./app first", "false").assert_is(139, 1, 0);
    gate("./app first || ./app first || true", "false").assert_is(0, 2, 0);
    let hidden = gate("./app second || true", "true");
    hidden.assert_is(1, 1, 1);

    keep(&hidden, "second.json");
    gate("./app first || ./app second", "true").assert_is(0, 2, 0);
    step(&lab, &[("run", "./app second || true"), ("fail-on", "never")]).assert_is(0, 1, 1);
}

#[test]
fn a_folder_of_dumps_is_read_and_gated() {
    let lab = checkout();
    lab.run("mkdir 'my dumps'");
    step(&lab, &[("dumps", "my dumps")]).assert_is(0, 0, 0);

    lab.crash("./app first", "my dumps/core.1");
    lab.run(&format!("cp '{}' 'my dumps'", testdata("nvidia/freed-lineinfo-light.nvcudmp.zst").display()));
    let new = step(&lab, &[("dumps", "my dumps")]);
    new.assert_is(1, 2, 2);
    assert_contains(&new.summary, "update at two_bugs.c:4");
    assert_contains(&new.summary, "illegal address");

    let baseline = format!("{}/crashes.json", new.outputs["report-dir"]);
    step(&lab, &[("dumps", "my dumps"), ("baseline", &baseline)]).assert_is(0, 2, 0);
    step(&lab, &[("dumps", "my dumps"), ("baseline", &baseline), ("fail-on", "any")]).assert_is(1, 2, 0);
}

#[test]
fn a_hung_job_is_ended_and_reported() {
    let lab = Lab::new();
    lab.run("echo 'unsigned sleep(unsigned); int main() { sleep(60); }' >hang.c; gcc -g hang.c -o hang");
    let hung = step(&lab, &[("run", "./hang"), ("timeout", "2s")]);
    hung.assert_is(124, 1, 1);
    assert_contains(&hung.summary, "hang.c:1");
}

#[test]
fn more_arguments_are_split_but_not_expanded() {
    let lab = checkout();
    let args = "--locals\n--output '$(touch expanded) *.txt'";
    step(&lab, &[("run", "./app first"), ("args", args)]).assert_is(139, 1, 1);
    assert_contains(&lab.run("cat '$(touch expanded) *.txt'"), "row = ");
}

#[test]
fn the_summary_stays_under_the_limit_when_the_job_writes_there_too() {
    let run = "yes | head -c 1048300 >>\"$GITHUB_STEP_SUMMARY\" || true; ./app first";
    let summary = step(&checkout(), &[("run", run)]).summary;
    assert!(summary.len() <= 1 << 20, "{}", summary.len());
    assert_contains(&summary[1_048_300..], "## 1 crash\nThe report does not fit");
}

#[test]
fn wrong_inputs_fail_before_the_job_starts() {
    let (lab, run) = (Lab::new(), ("run", "touch started"));
    for (with, complaint) in [
        (&[][..], "give either run or dumps"),
        (&[run, ("dumps", ".")], "give either run or dumps"),
        (&[("dumps", "."), ("timeout", "1m")], "go with run"),
        (&[("dumps", "mistyped")], "mistyped: no such file"),
        (&[run, ("fail-on", "all")], "fail-on must be"),
        (&[run, ("upload-dumps", "no")], "upload-dumps must be"),
        (&[run, ("pass-known", "yes")], "pass-known must be"),
        (&[run, ("timeout", "soon")], "--timeout"),
        (&[run, ("args", "--own 'x")], "unmatched quote"),
        (&[run, ("wheel", "./cudacore-0-py3-none-any.whl")], "cannot install cudacore"),
    ] {
        let step = step(&lab, with);
        assert_contains(&step.log, complaint);
        assert!(step.status == 2 && step.uploads.is_empty() && !lab.path("started").exists(), "{step:?}");
    }
}

#[test]
fn the_manual_lists_each_input_and_output() {
    let manual = read("docs/install.md");
    for name in ["inputs:", "outputs:"].into_iter().flat_map(|section| declared(section, "description").into_keys()) {
        assert_contains(&manual, &format!("| `{name}` |"));
    }
}

/// actionlint reads a local action when a workflow uses it, but not its steps, so those are checked as a workflow's.
#[test]
fn the_workflows_and_the_action_are_valid() {
    let (lab, manual, action) = (Lab::new(), read("docs/install.md"), read("action.yml"));
    let example = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let (name, _) = example.split_once("OWNER/cudacore@").unwrap().1.split_once('\n').unwrap();
    assert_eq!(name, concat!("v", env!("CARGO_PKG_VERSION")));
    lab.write(".github/workflows/example.yml", example.replace(&format!("OWNER/cudacore@{name}"), "./"));

    let inputs = declared("inputs:", "default").into_keys().map(|name| format!("{name}: {{type: string}}"));
    let (inputs, steps) = (Vec::from_iter(inputs).join(", "), under(&action, "  steps:").join("\n"));
    let job = format!("jobs:\n  action:\n    runs-on: ubuntu-latest\n    steps:\n{steps}\n");
    lab.write(".github/workflows/steps.yml", format!("on: {{workflow_call: {{inputs: {{{inputs}}}}}}}\n{job}"));

    let [actionlint, shellcheck] = ["actionlint/bin/actionlint", "shellcheck/bin/shellcheck"].map(tool);
    let (root, actionlint, shellcheck) = (repository(""), actionlint.display(), shellcheck.display());
    lab.run(&format!(
        "git init -q; cp -r '{0}'/{{.github,action.yml}} .; '{actionlint}' -shellcheck '{shellcheck}' >&2
        cd '{0}'; '{shellcheck}' --shell=bash --external-sources .ci/run --exclude=SC2010 scripts/*.sh >&2",
        root.display()
    ));
}

#[test]
fn a_cancelled_step_ends_its_job_and_reports_what_crashed_before() {
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        // A runner signals only the step's own process, which is cudacore's parent.
        let job = format!(
            "./app first || true\nkill -{signal} $(awk '/^PPid/ {{ print $2 }}' /proc/$PPID/status)\nsleep 600"
        );
        let cancelled = step(&checkout(), &[("run", &job)]);
        assert_eq!((cancelled.status, cancelled.uploads.len()), (status, 1), "{}", cancelled.log);
        assert_contains(&cancelled.summary, "two_bugs.c");
    }
}
