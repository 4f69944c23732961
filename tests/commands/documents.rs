//! What the README and the manual say is what the command does.

use std::fs;

use crate::support::{assert_contains, command, repository, stdout, succeed, text_of};

fn document(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

#[test]
fn the_readmes_reports_are_real() {
    let readme = document("README.md");
    let samples: Vec<_> =
        readme.split("```console\n$ ").skip(1).map(|rest| rest.split("\n```").next().unwrap()).collect();
    assert_eq!(samples.len(), 3);
    for sample in samples {
        let (command, output) = sample.split_once('\n').unwrap();
        assert_eq!(stdout(&[&"show", &command.rsplit_once(" show ").unwrap().1]), output);
    }
}

#[test]
fn the_manuals_questions_have_their_real_answers() {
    let page = document("docs/expressions.md");
    let samples = Vec::from_iter(page.split("```console\n$ cudacore print ").skip(1));
    assert_eq!(samples.len(), 2);
    for sample in samples {
        let (words, output) = sample.split("\n```").next().unwrap().split_once('\n').unwrap();
        let [dump, expression, flags] = words.split('\'').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{words}")
        };
        let printed = succeed(command(&[&"print", &dump, &expression]).args(flags.split_whitespace())).stdout;
        assert_eq!(text_of(&printed).trim_end(), output);
    }
}

#[test]
fn every_flag_is_in_the_manual() {
    let manual = ["docs/commands.md", "docs/ci.md", "docs/run.md"].map(document).concat();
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

#[test]
fn every_code_of_a_cause_note_rule_or_outcome_is_in_the_manual() {
    let (manual, mut checked) = (document("docs/json.md"), 0);
    for file in fs::read_dir(repository("src/report/wording")).unwrap() {
        let source: String = fs::read_to_string(file.unwrap().path()).unwrap().split_whitespace().collect();
        for call in ["say(\"", "because(\"", "in_page(\""] {
            for rest in source.split(call).skip(1) {
                assert_contains(&manual, &format!("`{}`", rest.split('"').next().unwrap()));
                checked += 1;
            }
        }
    }
    assert!(checked > 100, "{checked}");
}
