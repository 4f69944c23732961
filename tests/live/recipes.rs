//! The recipes of `docs/ci.md`, run as their CI systems would run them.

use std::fs;
use std::path::Path;

use crate::lab::{Lab, tool};
use crate::programs::build;
use crate::support::{assert_contains, repository};

fn manual() -> String {
    fs::read_to_string(repository("docs/ci.md")).unwrap()
}

/// The first code block under a heading.
fn recipe(heading: &str) -> String {
    let manual = manual();
    let block = manual.split(&format!("\n## {heading}")).nth(1).unwrap().split("```").nth(1).unwrap();
    block.split_once('\n').unwrap().1.to_owned()
}

/// The command in the table's row with these words.
fn command_to(words: &str) -> String {
    manual()
        .lines()
        .find(|line| line.starts_with(&format!("| {words}")))
        .unwrap()
        .split('`')
        .nth(1)
        .unwrap()
        .replace("\\|", "|")
}

/// `pytest` and `python` run into the bug that `BUG` names. As a launcher, `pytest` can hide it.
fn checkout() -> Lab {
    build(
        r#"gcc -g two_bugs.c -o app; mkdir bin
        printf '#!/bin/sh\n./app $BUG\nexit ${STATUS:-$?}\n' >bin/pytest
        printf '#!/bin/sh\nexec ./app $BUG\n' >bin/python; chmod +x bin/*"#,
    )
}

/// Returns whether the script succeeded.
fn passes(lab: &Lab, variables: &str, script: &str) -> bool {
    let ours = Path::new(env!("CARGO_BIN_EXE_cudacore")).parent().unwrap().display();
    lab.write("step.sh", script);
    lab.run(&format!("PATH=$PWD/bin:'{ours}':$PATH {variables} bash -e step.sh >log 2>&1 && echo yes || echo no"))
        == "yes\n"
}

/// Each step's script, and whether it runs after a failure too.
fn github_steps() -> Vec<(String, bool)> {
    let step = |step: &str| {
        let script = step.split_once("run: ")?.1.trim_start_matches('>');
        Some((script.split_whitespace().collect::<Vec<_>>().join(" "), step.starts_with("if: always()")))
    };
    recipe("GitHub").split("      - ").skip(1).filter_map(step).collect()
}

fn github_job_passes(lab: &Lab, variables: &str) -> bool {
    lab.run("rm -rf dumps crashes.* summary");
    let variables = format!("{variables} GITHUB_STEP_SUMMARY=summary");
    github_steps().iter().fold(
        true,
        |so_far, (script, always)| if so_far || *always { passes(lab, &variables, script) & so_far } else { false },
    )
}

#[test]
fn the_github_workflow_is_valid() {
    let lab = Lab::new();
    lab.write("workflow.yml", recipe("GitHub"));
    lab.run(&format!("'{}' workflow.yml >&2", tool("actionlint/bin/actionlint").display()));
}

#[test]
fn the_github_job_fails_on_all_but_known_crashes_from_the_first_day() {
    let lab = checkout();
    assert!(github_job_passes(&lab, "BUG=none"));
    assert!(!github_job_passes(&lab, "BUG=first STATUS=0"));
    assert_contains(&lab.run("cat summary"), "1 crash, new");

    assert!(passes(&lab, "", &command_to("Add the crashes")));
    assert!(github_job_passes(&lab, "BUG=first STATUS=0"));
    assert_contains(&lab.run("cat summary"), "1 crash, known");
    assert!(!github_job_passes(&lab, "BUG=an-ordinary-failure"));
    // The suite itself died, so its verdict is lost.
    assert!(!github_job_passes(&lab, "BUG=first"));
    let known_test_passes = |variables: &str| passes(&lab, variables, &recipe("A test that is known"));
    assert_eq!(["BUG=first", "BUG=first STATUS=1", "BUG=second"].map(known_test_passes), [true, false, false]);

    let job_passes = |bug: &str| github_job_passes(&lab, &format!("BUG={bug} STATUS=0"));
    assert!(passes(&lab, "", &command_to("Shrink it")));
    assert!(job_passes("first") && !job_passes("second"));
    assert!(passes(&lab, "", &command_to("Add the crashes")));
    assert!(job_passes("first") && job_passes("second"));
    assert!(passes(&lab, "", &command_to("Drop the bugs")));
    assert!(job_passes("second") && !job_passes("first"));
    assert!(passes(&lab, "", &command_to("Start an empty")));
    assert!(!job_passes("second"));
}

#[test]
fn the_gitlab_job_fails_on_a_crash_that_its_launcher_hides() {
    let (lab, recipe) = (checkout(), recipe("GitLab"));
    let script = recipe.lines().find_map(|line| line.strip_prefix("    - ")).unwrap();
    assert!(passes(&lab, "BUG=none", script));
    assert!(!passes(&lab, "BUG=first STATUS=0", script));
    assert_contains(&lab.run("cat crashes.xml"), r#"failures="1""#);
}

#[test]
fn the_slurm_job_fails_on_a_crash_and_on_a_rank_that_left_no_report() {
    let lab = checkout();
    let srun = r#"#!/bin/bash
        shift 2; for rank in $RANKS; do SLURM_PROCID=$rank BUG=$([ $rank = "$BAD" ] && echo first || echo none) "$@"; done; true"#;
    lab.write("bin/srun", srun);
    lab.run("chmod +x bin/srun");
    let script = recipe("Slurm").replace("/tmp/", "$PWD/");
    assert!(passes(&lab, "SLURM_NTASKS=3 SLURM_JOB_ID=1 RANKS='0 1 2'", &script));
    assert!(!passes(&lab, "SLURM_NTASKS=3 SLURM_JOB_ID=2 RANKS='0 1 2' BAD=1", &script));
    assert_contains(&lab.run("cat log"), "update at two_bugs.c");
    assert!(!passes(&lab, "SLURM_NTASKS=3 SLURM_JOB_ID=3 RANKS='0 2'", &script));
    assert_contains(&lab.run("cat log"), "rank-1.json: no such file");
}
