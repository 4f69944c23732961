//! What the README and the manual say is what the command does.

use std::fs;

use crate::support::{assert_contains, repository, stdout};

fn document(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

#[test]
fn the_readmes_reports_are_real() {
    let readme = document("README.md");
    let samples: Vec<_> =
        readme.split("```console\n$ ").skip(1).map(|rest| rest.split("\n```").next().unwrap()).collect();
    assert_eq!(samples.len(), 2);
    for sample in samples {
        let (command, output) = sample.split_once('\n').unwrap();
        assert_eq!(stdout(&[&"show", &command.rsplit_once(" show ").unwrap().1]), output);
    }
}

#[test]
fn every_flag_is_in_the_manual() {
    let manual = document("docs/commands.md") + &document("docs/ci.md");
    for command in ["show", "print", "vars", "batch", "run"] {
        let help = stdout(&[&command, &"--help"]);
        let words = help
            .split("Examples:")
            .next()
            .unwrap()
            .split(|character: char| !character.is_alphanumeric() && character != '-');
        words
            .filter(|word| word.starts_with("--") && *word != "--help")
            .for_each(|flag| assert_contains(&manual, flag));
    }
}

#[test]
fn every_warning_code_is_in_the_manual() {
    let (source, manual) = (document("src/report/warning.rs"), document("docs/json.md"));
    let codes: Vec<_> = source.split("=> \"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(codes.contains(&"truncated"));
    codes.into_iter().for_each(|code| assert_contains(&manual, &format!("`{code}`")));
}
